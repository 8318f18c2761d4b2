package app

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/guard"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
)

const (
	// defaultTimeout is how long an IPC handler or an expression has, unless the call says otherwise.
	defaultTimeout = 10 * time.Second
	// oracleTimeout is fixed, since all of an oracle's arguments are the app's own.
	oracleTimeout = 30 * time.Second
)

// An outcome is what code in the app returned, and how long that took there.
type outcome struct {
	Result jsontext.Value `json:"result"`
	Millis float64        `json:"ms,omitzero"`
}

// run calls a method of the agent that runs the app's own code, and returns its masked outcome. The error for a timeout
// calls that code by the label.
func (a *attachment) run(
	ctx context.Context, timeout time.Duration, label, method string, params cdp.Params,
) (any, error) {
	errTimeout := fmt.Errorf("%s did not finish within %s, and may still be running in the app", label, timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errTimeout)
	defer cancel()
	done, err := a.callApp(ctx, method, params)
	millis := math.Round(done.Get("ms").Num*100) / 100
	return guard.MaskRecord(outcome{Result: jsontext.Value(done.Get("value").Raw), Millis: millis}, err)
}

// Invoke calls an IPC channel as a window would, and returns the handler's result. The sender is the window with that
// id, or with zero the one last used, or else the first.
func (s *Service) Invoke(
	ctx context.Context,
	channel string,
	args []any,
	windowID int,
	timeout time.Duration,
) (any, error) {
	a, err := s.attached(ctx)
	if err != nil {
		return nil, err
	}
	params := cdp.Params{"channel": channel, "args": args}
	s.mu.Lock()
	isChosen := s.chosen != nil
	s.mu.Unlock()
	if windowID != 0 || isChosen {
		w, err := a.pickWindow(ctx, Choice{ID: windowID})
		if err != nil {
			return nil, guard.MaskError(err)
		}
		params["key"] = w.key
	}
	return a.run(ctx, cmp.Or(timeout, defaultTimeout), "the handler of "+channel, "invoke", params)
}

// Channels returns the IPC channels whose names contain a text, in any letter case.
func (s *Service) Channels(ctx context.Context, containing string) (any, error) {
	const maxListed = 300
	a, err := s.attached(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, tab.StepTimeout, cdp.ErrFrozen)
	defer cancel()
	all, err := a.callApp(ctx, "ipc", nil)
	var listed struct {
		Channels []jsontext.Value `json:"channels"`
		More     int              `json:"notListed,omitzero"`
	}
	for _, channel := range all.Get("channels").Array() {
		if !strings.Contains(strings.ToLower(channel.Get("name").Str), strings.ToLower(containing)) {
			continue
		}
		if len(listed.Channels) < maxListed {
			listed.Channels = append(listed.Channels, jsontext.Value(channel.Raw))
		} else {
			listed.More++
		}
	}
	return guard.MaskRecord(listed, err)
}

// diagnostics is the reply of Diagnostics.
type diagnostics struct {
	Main    jsontext.Value `json:"mainProcess,omitzero"`
	Windows []tab.Figures  `json:"windows"`
	More    int            `json:"notListed,omitzero"`
}

// Diagnostics returns the figures of the main process, if there is one, and of each window that may be read.
func (s *Service) Diagnostics(ctx context.Context) (any, error) {
	const maxListed = 20
	a, err := s.attached(ctx)
	if err != nil {
		return nil, err
	}
	windows, err := a.listWindows(ctx)
	if err != nil {
		return nil, guard.MaskError(err)
	}
	windows = slices.DeleteFunc(windows, func(w *window) bool { return w.refusal != nil || w.page == nil })
	listed := min(len(windows), maxListed)
	result := diagnostics{Windows: make([]tab.Figures, listed), More: len(windows) - listed}
	ctx, cancel := context.WithTimeoutCause(ctx, 3*time.Second, cdp.ErrFrozen)
	defer cancel()
	var measuring sync.WaitGroup
	for i, w := range windows[:listed] {
		measuring.Go(func() {
			figures, err := w.page.Measure(ctx)
			if err == nil && a.guard.CheckPage(ctx, w.page) == nil {
				figures.Stalls, err = w.page.Stalls(ctx)
			}
			if err != nil {
				figures.Problem = err.Error()
			}
			result.Windows[i] = figures
		})
	}
	if !a.isBrowser() {
		var main gjson.Result
		main, err = a.callApp(ctx, "diagnostics", nil)
		result.Main = jsontext.Value(main.Raw)
	}
	measuring.Wait()
	masked, err := guard.MaskRecord(result, err)
	return guard.Round(masked), err
}
