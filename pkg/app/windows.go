package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A Window is one as it is listed. Of one that is OffLimits, nothing else is told.
type Window struct {
	ID        int       `json:"windowId"`
	Title     string    `json:"title,omitempty"`
	URL       string    `json:"url,omitempty"`
	Bounds    *tab.Rect `json:"bounds,omitempty"`
	Focused   bool      `json:"focused"`
	Chosen    bool      `json:"chosen,omitzero"`
	Dialog    string    `json:"dialog,omitempty"`
	OffLimits string    `json:"offLimits,omitempty"`
}

// A window is as it was at one listing. No id is given twice, not even after the app restarts.
type window struct {
	Window
	key string
	// barred is why it may not be read.
	barred error
	page   *tab.Page
}

func (w *window) refusal(why error) error {
	if why == nil {
		return nil
	}
	return policy.Refuse("window %d is off limits: %v", w.ID, why)
}

// isBlank is true of a new tab, which cannot be read but can be taken somewhere.
func (w *window) isBlank() bool {
	return slices.Contains([]string{"", "about:blank", "chrome://newtab/", "chrome://new-tab-page/"}, w.URL)
}

func (a *attachment) found(ctx context.Context) ([]gjson.Result, error) {
	if a.isBrowser {
		targets, err := a.conn.Call(ctx, "", "Target.getTargets", nil)
		return targets.Get(`targetInfos.#(type=="page")#`).Array(), err
	}
	listed, err := a.ask(ctx, "windows", nil)
	return listed.Get("windows").Array(), err
}

func rectIn(bounds gjson.Result) *tab.Rect {
	if !bounds.Exists() {
		return nil
	}
	return &tab.Rect{
		X:      bounds.Get("x").Num + bounds.Get("left").Num,
		Y:      bounds.Get("y").Num + bounds.Get("top").Num,
		Width:  bounds.Get("width").Num,
		Height: bounds.Get("height").Num,
	}
}

// list gives the windows in the order in which they came, and attaches to each that may be used.
func (a *attachment) list(ctx context.Context) (all []*window, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, tab.Patience, errFrozen)
	defer cancel()
	a.listing.Lock()
	defer a.listing.Unlock()
	found, err := a.found(ctx)
	if err != nil {
		return nil, err
	}
	now := map[string]*window{}
	for _, f := range found {
		w := &window{key: f.Get("key").Str + f.Get("targetId").Str}
		w.Window = Window{
			Title:   f.Get("title").Str,
			URL:     f.Get("url").Str,
			Bounds:  rectIn(f.Get("bounds")),
			Focused: f.Get("focused").Bool(),
		}
		if known := a.windows[w.key]; known != nil {
			w.ID, w.page = known.ID, known.page
		} else {
			a.mu.Lock()
			a.lastWindow++
			w.ID = a.lastWindow
			a.mu.Unlock()
		}
		if w.barred = a.mayRead(w.URL); strings.HasSuffix(w.Title, "· Drawbridge") {
			w.barred = errOwnPage
		}
		if (w.page == nil || errors.Is(w.page.Obstacle(), tab.ErrClosed)) && (w.barred == nil || w.isBlank()) {
			w.page = a.open(ctx, w)
		}
		now[w.key], all = w, append(all, w)
	}
	a.windows = now
	slices.SortFunc(all, func(x, y *window) int { return x.ID - y.ID })
	return all, nil
}

var errFrozen = errors.New("the app does not answer; it may be frozen, or paused in a debugger")

// open gives nil for a window that has closed meanwhile, or will not be attached to.
func (a *attachment) open(ctx context.Context, w *window) *tab.Page {
	method, params := "Drawbridge.attach", cdp.Params{"key": w.key}
	if a.isBrowser {
		method, params = "Target.attachToTarget", cdp.Params{"targetId": w.key, "flatten": true}
	}
	attached, err := a.conn.Call(ctx, "", method, params)
	if err != nil {
		return nil
	}
	session := attached.Get("sessionId").Str
	p := tab.New(a.conn, session, tab.Options{ID: w.ID, URL: w.URL, Log: a.log, Admits: a.admits})
	a.sessions.Store(session, p)
	if p.Start(); a.isBrowser {
		p.Post("Fetch.enable", cdp.Params{"patterns": []cdp.Params{{"urlPattern": "file:*"}}})
	}
	return p
}

// Windows lists them all.
func (s *Service) Windows(ctx context.Context) (any, error) {
	const most = 60
	a, err := s.attached(ctx)
	if err != nil {
		return nil, err
	}
	all, err := a.list(ctx)
	listed := make([]Window, min(len(all), most))
	var each sync.WaitGroup
	for i := range listed {
		each.Go(func() { listed[i] = a.describe(ctx, all[i]) })
	}
	each.Wait()
	return clean(struct {
		App     string   `json:"app,omitempty"`
		Windows []Window `json:"windows"`
		More    int      `json:"notListed,omitzero"`
	}{a.name, listed, len(all) - len(listed)}, err)
}

func (a *attachment) describe(ctx context.Context, w *window) Window {
	if w.barred != nil && !w.isBlank() {
		return Window{ID: w.ID, OffLimits: w.barred.Error()}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second) // one frozen tab must not hold the list up
	defer cancel()
	listed := w.Window
	a.mu.Lock()
	listed.Title, listed.URL, listed.Chosen = reply.Clip(
		w.Title,
		150,
	), reply.Clip(
		w.URL,
		400,
	), a.chosen != nil &&
		a.chosen.ID == w.ID
	a.mu.Unlock()
	if w.page == nil {
		return listed
	} else if dialog, is := errors.AsType[*tab.Dialog](w.page.Obstacle()); is {
		listed.Dialog = dialog.Kind + ": " + reply.Clip(dialog.Message, 150)
	}
	if a.isBrowser {
		window, _ := a.conn.Call(ctx, "", "Browser.getWindowForTarget", cdp.Params{"targetId": w.key})
		focus, _ := w.page.Call(
			ctx,
			"Runtime.evaluate",
			cdp.Params{"expression": "document.hasFocus() && !document.hidden"},
		)
		listed.Bounds, listed.Focused = rectIn(window.Get("bounds")), focus.Get("result.value").Bool()
	}
	return listed
}

// A Choice names a window by its id, or by a reference to one of its elements. With neither it is the one last used.
type Choice struct {
	ID  int
	Ref string
}

// pick takes the first time the window that has the focus, or else the first that may be used.
func (a *attachment) pick(ctx context.Context, choice Choice) (*window, error) {
	all, err := a.list(ctx)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	find := func(is func(*window) bool) *window {
		if i := slices.IndexFunc(all, is); i >= 0 {
			return all[i]
		}
		return nil
	}
	w := find(func(w *window) bool { return w.ID == choice.ID })
	if choice.ID == 0 {
		w = find(func(w *window) bool { return w.page != nil && w.page.Knows(choice.Ref) })
	}
	switch {
	case w != nil:
	case choice.ID != 0:
		return nil, fmt.Errorf("there is no window %d, or it has closed; app_list_windows lists them", choice.ID)
	case a.chosen != nil:
		if w = find(func(w *window) bool { return w.ID == a.chosen.ID }); w == nil {
			return nil, fmt.Errorf(
				"window %d, which was last used, has closed, and no other was used in its place; name one from app_list_windows as windowId",
				a.chosen.ID,
			)
		}
	default:
		w = cmp.Or(
			find(func(w *window) bool { return w.barred == nil && w.Focused }),
			find(func(w *window) bool { return w.barred == nil }),
			find((*window).isBlank),
			find(func(*window) bool { return true }),
		)
	}
	switch {
	case w == nil:
		return nil, errors.New("there is no window")
	case w.barred != nil && !w.isBlank():
		return nil, w.refusal(w.barred)
	case w.page == nil:
		return nil, errors.New("window " + strconv.Itoa(w.ID) + " cannot be attached to; another debugger may hold it")
	}
	a.chosen = w
	return w, nil
}

// inWindow checks a window before and after, since it may have gone elsewhere meanwhile.
func inWindow[T any](
	ctx context.Context,
	s *Service,
	choice Choice,
	do func(*attachment, *window) (T, error),
) (result T, err error) {
	a, err := s.attached(ctx)
	if err != nil {
		return result, err
	}
	w, err := a.pick(ctx, choice)
	if err == nil {
		err = a.check(ctx, w)
	}
	if err != nil {
		return result, cleanError(err)
	}
	done, err := do(a, w)
	if refusal := a.check(ctx, w); isRefusal(refusal) {
		return result, refusal
	}
	return done, cleanError(err)
}
