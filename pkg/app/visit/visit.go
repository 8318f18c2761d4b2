// Package visit loads one web page in a tab of its own, and reports what happened there. Start at Page.
package visit

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/guard"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A report is what happened while a page loaded.
type report struct {
	URL  string `json:"url"`
	Note string `json:"note,omitempty"`
	// Unfinished names the requests that had no response yet.
	Unfinished []string    `json:"unfinished,omitempty"`
	Timings    tab.Figures `json:"timings"`
	Events     []string    `json:"errorsFirstThenLogs"`
}

// Page loads an address, and returns its timings, errors and logs as masked JSON values. It uses the browser that
// DRAWBRIDGE_CDP names, or else starts a headless one for this call.
func Page(ctx context.Context, p *policy.Policy, address string) (any, error) {
	target := guard.TargetOf(p)
	if err := checkAddress(p, target, address); err != nil {
		return nil, err
	}
	debugger := target.Browser
	var note string
	if debugger == nil {
		started, stop, err := startBrowser(ctx, p)
		if err != nil {
			return nil, err
		}
		defer stop()
		debugger = started
		if !p.Network {
			note = "NETWORK is not true, so requests to other machines fail with ERR_NAME_NOT_RESOLVED."
		}
	}
	v := &visitor{guard: guard.Guard{Policy: p, Target: guard.Target{Browser: debugger}}}
	result, err := v.visit(ctx, address)
	result.Note = note
	masked, err := guard.MaskRecord(result, err)
	return guard.Round(masked), err
}

// checkAddress returns a refusal if an address is off limits, or is on another machine without NETWORK=true.
func checkAddress(p *policy.Policy, target guard.Target, address string) error {
	g := guard.Guard{Policy: p, Target: target}
	if err := g.CheckOpen(address); err != nil {
		return policy.Refuse("that page is off limits: %v", err)
	}
	u, err := url.Parse(address)
	isLocal := err == nil && (u.Scheme == "file" || policy.IsLoopback(u.Hostname()))
	if !isLocal && !p.Network {
		return policy.Refuse("only a page on this machine can be loaded, since NETWORK is not true; " +
			"the person can allow the whole network with `drawbridge install --network`")
	}
	return nil
}

// A visitor works one new tab, and leaves the browser's other tabs alone.
type visitor struct {
	guard guard.Guard
	log   tab.Log
	conn  *cdp.Conn
	// page is nil until the tab has been attached to.
	page atomic.Pointer[tab.Page]
}

// visit connects to the browser, and loads an address in a new tab, which it closes afterwards.
func (v *visitor) visit(ctx context.Context, address string) (report, error) {
	transport, err := cdp.DialBrowser(ctx, v.guard.Target.Browser)
	if err != nil {
		return report{}, err
	}
	v.conn = cdp.Open(transport, v.onEvent)
	defer v.conn.Close()
	if err := guard.CheckBrowser(ctx, v.conn); err != nil {
		return report{}, err
	}
	created, err := v.call(ctx, "Target.createTarget", cdp.Params{"url": "about:blank"})
	if err != nil {
		return report{}, err
	}
	targetID := created.Get("targetId").Str
	defer v.closeTab(ctx, targetID)
	page, err := v.attach(ctx, targetID)
	if err != nil {
		return report{}, err
	}
	return v.load(ctx, page, address)
}

// onEvent passes the tab its events. The connection has no sessions but those of the tab and its frames.
func (v *visitor) onEvent(event cdp.Event) {
	page := v.page.Load()
	switch {
	case page == nil:
	case event.Method == "Target.detachedFromTarget" && event.Session == "":
		page.End()
	case event.Session != "":
		v.guard.Deliver(page, event)
	}
}

// call makes a call to the browser as a whole, and gives up if that is frozen.
func (v *visitor) call(ctx context.Context, method string, params any) (gjson.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, tab.StepTimeout, cdp.ErrFrozen)
	defer cancel()
	return v.conn.Call(ctx, "", method, params)
}

// attach returns the page of the new tab, ready to be navigated. Its id is its place among the browser's tabs.
func (v *visitor) attach(ctx context.Context, targetID string) (*tab.Page, error) {
	targets, err := v.call(ctx, "Target.getTargets", nil)
	if err != nil {
		return nil, err
	}
	attached, err := v.call(ctx, "Target.attachToTarget", cdp.Params{"targetId": targetID, "flatten": true})
	if err != nil {
		return nil, errors.New("the browser opened no tab")
	}
	id := len(targets.Get(`targetInfos.#(type=="page")#`).Array())
	page := tab.New(v.conn, attached.Get("sessionId").Str, v.guard.PageOptions(id, "about:blank", &v.log))
	v.page.Store(page)
	v.guard.Start(page)
	// A page reports requests only once it has answered, so an earlier navigation would lose the first request.
	_, err = page.Frames(ctx)
	return page, err
}

// closeTab closes the tab even if ctx has ended.
func (v *visitor) closeTab(ctx context.Context, targetID string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_, _ = v.conn.Call(ctx, "", "Target.closeTarget", cdp.Params{"targetId": targetID}) // The browser may have gone.
}

// load takes the page to an address, waits until it is quiet, and reports on it unless it has gone off limits.
func (v *visitor) load(ctx context.Context, page *tab.Page, address string) (report, error) {
	const afterLoad = 200 * time.Millisecond // for what a page does once it has loaded
	began := time.Now()
	if err := page.Navigate(ctx, address); err != nil {
		return report{}, err
	}
	page.Settle(ctx, began)
	time.Sleep(afterLoad)
	unfinished := page.Settle(ctx, began)
	timings, err := page.Measure(ctx)
	if err != nil {
		timings.Problem = err.Error()
	}
	if err := v.guard.CheckPage(ctx, page); guard.IsRefusal(err) {
		return report{}, err
	}
	events, _ := v.log.After(0)
	return report{URL: page.Address(), Unfinished: unfinished, Timings: timings, Events: errorsFirst(events)}, nil
}

// errorsFirst returns a line for each event, with errors and warnings ahead so that a cut loses them last.
func errorsFirst(events []tab.Event) []string {
	var problems, others []string
	for _, event := range events {
		line := fmt.Sprintf("%s (%s): %s", event.Kind, event.Level, event.Text)
		if event.IsProblem() {
			problems = append(problems, line)
		} else {
			others = append(others, line)
		}
	}
	return append(problems, others...)
}
