package app

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/guard"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// A Window is an entry in the list of windows. Of one that is off limits, only ID and OffLimits, the reason, are set.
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

// maxTitle and maxURL are the most bytes that a reply shows of a window's title and address.
const maxTitle, maxURL = 150, 400

// A window is the state of a window at one listing. No id is given twice, not even after the app restarts.
type window struct {
	Window
	key     string    // the app's or browser's own id for it
	refusal error     // why it may not be read, if it may not
	page    *tab.Page // nil if it has not been attached to
}

// isBlank reports whether the window is a new tab, which cannot be read but can be taken somewhere.
func (w *window) isBlank() bool {
	return slices.Contains([]string{"", "about:blank", "chrome://newtab/", "chrome://new-tab-page/"}, w.URL)
}

// isUsable reports whether the window may be read, or at least navigated.
func (w *window) isUsable() bool { return w.refusal == nil || w.isBlank() }

// fetchWindows returns the app's windows or the browser's tabs, as the far end describes them.
func (a *attachment) fetchWindows(ctx context.Context) ([]gjson.Result, error) {
	if a.isBrowser() {
		targets, err := a.conn.Call(ctx, "", "Target.getTargets", nil)
		return targets.Get(`targetInfos.#(type=="page")#`).Array(), err
	}
	listed, err := a.callApp(ctx, "windows", nil)
	return listed.Get("windows").Array(), err
}

// rectIn parses a window's bounds, which have x and y in Electron and left and top in a browser. It returns nil for
// none.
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

// listWindows returns the windows in the order in which they came, and attaches to each that may be used.
func (a *attachment) listWindows(ctx context.Context) ([]*window, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, tab.StepTimeout, cdp.ErrFrozen)
	defer cancel()
	a.listing.Lock()
	defer a.listing.Unlock()
	descriptions, err := a.fetchWindows(ctx)
	if err != nil {
		return nil, err
	}
	var all []*window
	byKey := map[string]*window{}
	for _, description := range descriptions {
		w := a.windowFrom(description)
		isDetached := w.page == nil || errors.Is(w.page.Obstacle(), tab.ErrClosed)
		if isDetached && w.isUsable() {
			w.page = a.attachPage(ctx, w)
		}
		byKey[w.key] = w
		all = append(all, w)
	}
	a.windows = byKey
	slices.SortFunc(all, func(x, y *window) int { return x.ID - y.ID })
	return all, nil
}

// windowFrom parses and judges one result of fetchWindows. A window that was listed before keeps its id and its page.
// The caller holds a.listing.
func (a *attachment) windowFrom(description gjson.Result) *window {
	w := &window{key: description.Get("key").Str + description.Get("targetId").Str}
	w.Window = Window{
		Title:   description.Get("title").Str,
		URL:     description.Get("url").Str,
		Bounds:  rectIn(description.Get("bounds")),
		Focused: description.Get("focused").Bool(),
	}
	if known := a.windows[w.key]; known != nil {
		w.ID = known.ID
		w.page = known.page
	} else {
		a.mu.Lock()
		a.lastWindow++
		w.ID = a.lastWindow
		a.mu.Unlock()
	}
	w.refusal = a.guard.CheckRead(w.URL)
	if strings.HasSuffix(w.Title, "· Drawbridge") {
		w.refusal = guard.ErrOwnPage
	}
	return w
}

// attachPage starts a session with a window. It returns nil if the window has closed or cannot be attached to.
func (a *attachment) attachPage(ctx context.Context, w *window) *tab.Page {
	var attached gjson.Result
	var err error
	if a.isBrowser() {
		attached, err = a.conn.Call(ctx, "", "Target.attachToTarget", cdp.Params{"targetId": w.key, "flatten": true})
	} else {
		attached, err = a.callApp(ctx, "attach", cdp.Params{"key": w.key})
	}
	if err != nil {
		return nil
	}
	session := attached.Get("sessionId").Str
	page := tab.New(a.conn, session, a.guard.PageOptions(w.ID, w.URL, a.log))
	a.sessions.Store(session, page)
	a.guard.Start(page)
	return page
}

// A windowList is the reply of Windows.
type windowList struct {
	App     string   `json:"app,omitempty"`
	Windows []Window `json:"windows"`
	More    int      `json:"notListed,omitzero"`
}

// Windows returns the list of the app's windows or the browser's tabs.
func (s *Service) Windows(ctx context.Context) (any, error) {
	const maxListed = 60
	a, err := s.attached(ctx)
	if err != nil {
		return nil, err
	}
	all, err := a.listWindows(ctx)
	listed := make([]Window, min(len(all), maxListed))
	var describing sync.WaitGroup
	for i := range listed {
		describing.Go(func() { listed[i] = a.describe(ctx, all[i]) })
	}
	describing.Wait()
	return guard.MaskRecord(windowList{App: a.name, Windows: listed, More: len(all) - len(listed)}, err)
}

// describe returns a window's entry in the list, with any open dialog. A browser is asked for the bounds and the focus.
func (a *attachment) describe(ctx context.Context, w *window) Window {
	if !w.isUsable() {
		return Window{ID: w.ID, OffLimits: w.refusal.Error()}
	}
	entry := w.Window
	entry.Title = reply.Clip(w.Title, maxTitle)
	entry.URL = reply.Clip(w.URL, maxURL)
	a.mu.Lock()
	entry.Chosen = a.chosen != nil && a.chosen.ID == w.ID
	a.mu.Unlock()
	if w.page == nil {
		return entry
	}
	if dialog, isOpen := errors.AsType[*tab.Dialog](w.page.Obstacle()); isOpen {
		entry.Dialog = dialog.Kind + ": " + reply.Clip(dialog.Message, 150)
	}
	if a.isBrowser() {
		ctx, cancel := context.WithTimeout(ctx, time.Second) // One frozen tab must not hold the list up.
		defer cancel()
		const hasFocus = "document.hasFocus() && !document.hidden"
		frame, _ := a.conn.Call(ctx, "", "Browser.getWindowForTarget", cdp.Params{"targetId": w.key})
		focus, _ := w.page.Call(ctx, "Runtime.evaluate", cdp.Params{"expression": hasFocus})
		entry.Bounds = rectIn(frame.Get("bounds"))
		entry.Focused = focus.Get("result.value").Bool()
	}
	return entry
}
