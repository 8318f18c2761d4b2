package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/guard"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
)

// An attachment is one connection to an app or a browser.
type attachment struct {
	*Service
	conn  *cdp.Conn
	guard guard.Guard
	// name and oracles are an app's. A browser has neither.
	name    string
	oracles []Oracle

	stale    chan struct{}      // holds a signal once the windows have changed
	listing  sync.Mutex         // guards windows
	windows  map[string]*window // by key
	sessions sync.Map           // from a session's id to its *tab.Page
}

// isBrowser reports whether the far end is a browser, and not an app.
func (a *attachment) isBrowser() bool { return a.guard.Target.IsBrowser() }

// dial connects to the browser, main process or app socket that a target names.
func (s *Service) dial(ctx context.Context, target guard.Target) (chromedp.Transport, error) {
	switch {
	case target.IsAmbiguous():
		return nil, errors.New(
			"only one of --app, --inspect and --cdp can be set for a bridge; the person can add an entry for each",
		)
	case target.Browser != nil:
		return cdp.DialBrowser(ctx, target.Browser)
	case target.Inspect != nil:
		debugger, err := cdp.Dial(ctx, target.Inspect)
		if err != nil {
			return nil, fmt.Errorf("no app answers at %s (%w); the person starts theirs with --inspect=%s",
				target.Inspect.Host, err, target.Inspect.Port())
		}
		return inject(ctx, debugger)
	}
	return dialApp(ctx, s.policy.Home, target.App)
}

// attach connects to the target in the settings, checks that it may be used, and attaches to its windows.
func (s *Service) attach(ctx context.Context) (*attachment, error) {
	target := guard.TargetOf(s.policy)
	transport, err := s.dial(ctx, target)
	if err != nil {
		return nil, err
	}
	a := &attachment{
		Service: s,
		guard:   guard.Guard{Policy: s.policy, Target: target},
		stale:   make(chan struct{}, 1),
		windows: map[string]*window{},
	}
	ready := make(chan struct{})
	a.conn = cdp.Open(transport, func(e cdp.Event) {
		<-ready
		a.onEvent(e)
	})
	close(ready)
	err = a.handshake(ctx)
	if err == nil {
		_, err = a.listWindows(ctx)
	}
	if err != nil {
		a.conn.Close()
		return nil, err
	}
	return a, nil
}

// handshake learns what is at the far end, and refuses Claude's own apps.
func (a *attachment) handshake(ctx context.Context) error {
	if a.isBrowser() {
		if err := guard.CheckBrowser(ctx, a.conn); err != nil {
			return err
		}
		a.conn.Post("", "Target.setDiscoverTargets", cdp.Params{"discover": true})
		return nil
	}
	hello, err := a.callApp(ctx, "hello", nil)
	a.name = hello.Get("name").Str
	a.guard.AppPath = hello.Get("appPath").Str
	if guard.IsClaudeApp(a.name, a.guard.AppPath) {
		return guard.ErrClaudeApp
	}
	a.oracles = oraclesIn(hello.Get("oracles"))
	return err
}

// onEvent passes an event to its page, logs one of the main process, and notes when the windows have changed.
func (a *attachment) onEvent(e cdp.Event) {
	a.deliver(e)
	switch e.Method {
	case "Drawbridge.happened":
		get := e.Params.Get
		a.log.Add(tab.Event{Kind: get("kind").Str, Level: get("level").Str, Text: get("text").Str})
	case "Drawbridge.windowsChanged", "Target.targetCreated", "Target.targetInfoChanged", "Target.detachedFromTarget":
		select {
		case a.stale <- struct{}{}:
		default:
		}
	}
}

// deliver passes an event to the page that it is about, if any, and follows the sessions of that page's frames.
func (a *attachment) deliver(e cdp.Event) {
	namedSession := e.Params.Get("sessionId").Str
	found, known := a.sessions.Load(cmp.Or(e.Session, namedSession))
	if !known {
		return
	}
	page := found.(*tab.Page)
	switch e.Method {
	case "Target.attachedToTarget":
		a.sessions.Store(namedSession, page)
	case "Target.detachedFromTarget":
		a.sessions.Delete(namedSession)
		if e.Session == "" { // Otherwise only one of its frames has gone.
			page.End()
			for session := range a.sessions.Range {
				a.sessions.CompareAndDelete(session, page)
			}
		}
	}
	if e.Session != "" {
		a.guard.Deliver(page, e)
	}
}

// follow attaches to new windows as they come, so that their events are there when they are asked for. It returns when
// the connection ends.
func (a *attachment) follow() {
	for {
		select {
		case <-a.stale:
			ctx, cancel := context.WithTimeout(context.Background(), attachTimeout)
			_, _ = a.listWindows(ctx) // The next call lists them again.
			cancel()
			time.Sleep(50 * time.Millisecond) // A page can change its title without end.
		case <-a.conn.Closed():
			for _, session := range a.sessions.Range {
				session.(*tab.Page).End()
			}
			return
		}
	}
}

// callApp calls a method of agent.js, which runs in the app's main process.
func (a *attachment) callApp(ctx context.Context, method string, params any) (gjson.Result, error) {
	if a.isBrowser() {
		return gjson.Result{}, errors.New(
			"a browser has no main process to ask; this needs an Electron app, through --app or --inspect",
		)
	}
	return a.conn.Call(ctx, "", "Drawbridge."+method, params)
}
