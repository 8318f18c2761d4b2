package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// An attachment is one connection to an app or a browser.
type attachment struct {
	*Service
	conn      *cdp.Conn
	isBrowser bool
	// An app has these. Its own files may be shown in its windows, wherever they are.
	name, appPath string
	oracles       []Oracle

	stale    chan struct{} // its windows have changed
	listing  sync.Mutex
	windows  map[string]*window // by key, under listing
	sessions sync.Map           // a session's id to its *page.Page
}

var errClaude = policy.Refuse(
	"that is one of Claude's own apps, in which a model could answer the person's approval prompts",
)

func (s *Service) dial(ctx context.Context) (transport chromedp.Transport, err error) {
	switch p := s.policy; {
	case cdpSetting.In(p.Settings) != nil && (inspectSetting.In(p.Settings) != nil || appSetting.In(p.Settings) != ""),
		inspectSetting.In(p.Settings) != nil && appSetting.In(p.Settings) != "":
		return nil, errors.New(
			"only one of --app, --inspect and --cdp can be set for a bridge; the person can add an entry for each",
		)
	case cdpSetting.In(p.Settings) != nil:
		if transport, err = cdp.Dial(ctx, cdpSetting.In(p.Settings)); err != nil {
			return nil, fmt.Errorf(
				"no browser answers at %s (%w); the person starts one with --remote-debugging-port=%s and a --user-data-dir of its own",
				cdpSetting.In(p.Settings).Host,
				err,
				cdpSetting.In(p.Settings).Port(),
			)
		}
		return transport, nil
	case inspectSetting.In(p.Settings) != nil:
		if transport, err = cdp.Dial(ctx, inspectSetting.In(p.Settings)); err != nil {
			return nil, fmt.Errorf(
				"no app answers at %s (%w); the person starts theirs with --inspect=%s",
				inspectSetting.In(p.Settings).Host,
				err,
				inspectSetting.In(p.Settings).Port(),
			)
		}
		return inject(ctx, transport)
	}
	return dialApp(ctx, s.policy.Home, appSetting.In(s.policy.Settings))
}

func (s *Service) attach(ctx context.Context) (*attachment, error) {
	transport, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	a := &attachment{
		Service:   s,
		isBrowser: cdpSetting.In(s.policy.Settings) != nil,
		stale:     make(chan struct{}, 1),
		windows:   map[string]*window{},
	}
	ready := make(chan struct{})
	a.conn = cdp.Open(transport, func(e cdp.Event) {
		<-ready
		a.hear(e)
	})
	close(ready)
	if err = a.greet(ctx); err == nil {
		_, err = a.list(ctx)
	}
	if err != nil {
		a.conn.Close()
		return nil, err
	}
	return a, nil
}

func (a *attachment) greet(ctx context.Context) error {
	if a.isBrowser {
		version, err := a.conn.Call(ctx, "", "Browser.getVersion", nil)
		if _, isOwn := errors.AsType[*cdp.Error](err); isOwn {
			return errors.New("that is not a browser's debugger; for a main process, use --inspect")
		} else if strings.Contains(strings.ToLower(version.Get("userAgent").Str), " claude") {
			return errClaude
		}
		a.conn.Post("", "Target.setDiscoverTargets", cdp.Params{"discover": true})
		return err
	}
	hello, err := a.ask(ctx, "hello", nil)
	if a.name, a.appPath = hello.Get("name").Str, hello.Get("appPath").Str; isClaude(a.name, a.appPath) {
		return errClaude
	}
	a.oracles = oraclesIn(hello.Get("oracles"))
	return err
}

func (a *attachment) hear(e cdp.Event) {
	if session, known := a.sessions.Load(cmp.Or(e.Session, e.Params.Get("sessionId").Str)); known {
		switch p := session.(*tab.Page); e.Method {
		case "Target.detachedFromTarget":
			p.End()
			a.sessions.Delete(e.Params.Get("sessionId").Str)
		case "Fetch.requestPaused":
			a.screenFile(p, e.Params)
		default:
			p.Hear(e)
		}
	}
	switch e.Method {
	case "Drawbridge.happened":
		a.log.Add(
			tab.Event{Kind: e.Params.Get("kind").Str, Level: e.Params.Get("level").Str, Text: e.Params.Get("text").Str},
		)
	case "Drawbridge.windowsChanged", "Target.targetCreated", "Target.targetInfoChanged", "Target.detachedFromTarget":
		select {
		case a.stale <- struct{}{}:
		default:
		}
	}
}

// follow takes in new windows as they come, so that their events are there when they are asked for. It returns when the connection ends.
func (a *attachment) follow() {
	for {
		select {
		case <-a.stale:
			ctx, cancel := context.WithTimeout(context.Background(), attachLimit)
			_, _ = a.list(ctx) // the next call lists them again
			cancel()
			time.Sleep(50 * time.Millisecond) // a page can change its title without end
		case <-a.conn.Closed():
			for _, session := range a.sessions.Range {
				session.(*tab.Page).End()
			}
			return
		}
	}
}

// ask calls the code in the app.
func (a *attachment) ask(ctx context.Context, method string, params any) (gjson.Result, error) {
	if a.isBrowser {
		return gjson.Result{}, errors.New(
			"a browser has no main process to ask; this needs an Electron app, through --app or --inspect",
		)
	}
	return a.conn.Call(ctx, "", "Drawbridge."+method, params)
}
