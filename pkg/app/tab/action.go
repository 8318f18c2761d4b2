package tab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
)

// An Action is one thing that a person could do in a page. Page.Perform gives one, for one call of a method.
type Action struct {
	page *Page
	// quietTime is how long the page must make no request before the action counts as over.
	quietTime time.Duration
	// checked is the element that is read back afterwards, if any, and complaint says what is wrong if that fails.
	checked   *element
	complaint string
	// setsValue says that the action is of no use unless the checked element holds the value.
	setsValue bool
	// catchesChoosers says that the page's file choosers come as events for now.
	catchesChoosers bool
	note            string
}

// An Outcome is what followed an action.
type Outcome struct {
	// Note is what the action itself has to tell, such as how far it has scrolled.
	Note string
	// Unfinished names what is still under way.
	Unfinished []string
	// AskedForWindow says whether the page has tried to open a window.
	AskedForWindow bool
	// Downloads has the names of the files that the page has begun to download.
	Downloads []string
	// OpenedChooser says whether a file chooser now waits for Upload.
	OpenedChooser bool
}

// prompted holds what a page has asked of the browser since the last action began.
type prompted struct {
	window    bool
	downloads []string
	chooser   bool
	drag      gjson.Result // the protocol's DragData
}

// notePrompted takes an event in which the page asks something of the browser. The caller holds p.mu.
func (p *Page) notePrompted(e cdp.Event) {
	const maxDownloads = 5
	switch e.Method {
	case "Page.windowOpen":
		p.prompted.window = true
	case "Page.downloadWillBegin":
		if len(p.prompted.downloads) < maxDownloads {
			p.prompted.downloads = append(p.prompted.downloads, e.Params.Get("suggestedFilename").Str)
		}
	case "Page.fileChooserOpened":
		p.prompted.chooser = true
		p.chooser = &chooser{frameID: e.Params.Get("frameId").Str, input: e.Params.Get("backendNodeId").Int()}
	case "Input.dragIntercepted":
		p.prompted.drag = e.Params.Get("data")
	}
}

// Perform lets act do one action, waits for the page to settle, and checks that the action has had its effect. The
// actions on a page take turns.
func (p *Page) Perform(ctx context.Context, act func(*Action) error) (Outcome, error) {
	p.acting.Lock()
	defer p.acting.Unlock()
	p.mu.Lock()
	p.prompted = prompted{}
	p.mu.Unlock()
	began := time.Now()
	a := &Action{page: p, quietTime: usualQuiet}
	defer a.releaseChoosers()
	// A click that opens a dialog, or closes its window, has done its work.
	if err := act(a); err != nil && !isObstacle(err) {
		return Outcome{}, err
	}
	unfinished := p.settle(ctx, began, a.quietTime)
	if err := a.readBack(ctx); err != nil {
		return Outcome{}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return Outcome{
		Note:           a.note,
		Unfinished:     unfinished,
		AskedForWindow: p.prompted.window,
		Downloads:      p.prompted.downloads,
		OpenedChooser:  p.prompted.chooser && p.chooser != nil,
	}, nil
}

// isObstacle reports whether an error is an open dialog or the page's end.
func isObstacle(err error) bool {
	_, isDialog := errors.AsType[*Dialog](err)
	return isDialog || errors.Is(err, ErrClosed)
}

// readBack returns an error unless the checked element comes to hold what was asked for. There is nothing to read if
// the page has answered with a dialog or another document.
func (a *Action) readBack(ctx context.Context) error {
	const timeForLateUpdate = 500 * time.Millisecond
	if a.checked == nil {
		return nil
	}
	var row gjson.Result
	var err error
	holds := poll(ctx, timeForLateUpdate, func() bool {
		row, err = a.page.run(ctx, a.checked.frame, toRead, "readBack")
		return err != nil || !row.IsArray()
	})
	switch {
	case isObstacle(err), cdp.IsFailure(err):
		if a.setsValue {
			a.note = "The value could not be read back."
		}
		return nil
	case holds:
		return err
	}
	return fmt.Errorf("%s %s, and is now: %s", a.page.refFor(*a.checked), a.complaint, lineFrom(row))
}

// expect has an element read back after the action, by what the page script expects of it.
func (a *Action) expect(e element, complaint string) {
	a.checked = &e
	a.complaint = complaint
}

// actOn runs an operation whose first argument is the element that a reference names.
func (a *Action) actOn(ctx context.Context, ref, name string, args ...any) (element, gjson.Result, error) {
	e, err := a.page.resolve(ref)
	if err != nil {
		return e, gjson.Result{}, err
	}
	value, err := a.page.run(ctx, e.frame, toAct, name, append([]any{e.number}, args...)...)
	return e, value, blame(ref, err)
}

// blame returns the error of an operation on an element as one that names the element.
func blame(subject string, err error) error {
	if _, isProblem := errors.AsType[problem](err); isProblem {
		return fmt.Errorf("%s %w", subject, err)
	}
	if cdp.IsFailure(err) {
		return fmt.Errorf("%s cannot be used (%w); app_snapshot shows the page as it is now", subject, err)
	}
	return err
}

// Navigate takes the page to an address, which the caller must have checked.
func (p *Page) Navigate(ctx context.Context, address string) error {
	result, err := p.Call(ctx, "Page.navigate", cdp.Params{"url": address})
	if failure := result.Get("errorText").Str; failure != "" && !result.Get("isDownload").Bool() {
		return fmt.Errorf("the page did not load: %s", failure)
	}
	return err
}

// Answer accepts or dismisses the open dialog. A prompt gets the text.
func (a *Action) Answer(ctx context.Context, accept bool, text string) error {
	a.catchChoosers()
	p := a.page
	open := p.Obstacle()
	if _, isDialog := errors.AsType[*Dialog](open); !isDialog {
		return cmp.Or(open, errors.New("no dialog is open"))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, StepTimeout, errNoAnswer)
	defer cancel()
	params := cdp.Params{"accept": accept, "promptText": text}
	_, err := p.conn.Call(ctx, p.session, "Page.handleJavaScriptDialog", params)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil && p.obstacle == open { //nolint:errorlint // It must be this very dialog, and not the next.
		p.setObstacle(nil)
	}
	return err
}
