package tab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
)

// resolve returns the element that a reference names, or an error that says how to get new references.
func (p *Page) resolve(ref string) (element, error) {
	e, known := p.element(ref)
	if !known {
		return e, fmt.Errorf("%q is not in window %d as it is now; app_snapshot gives new references", ref, p.ID)
	}
	return e, nil
}

// onElement calls a method for the element that a reference names. Its error says so if the page has dropped that.
func (p *Page) onElement(ctx context.Context, method, ref string) (gjson.Result, error) {
	e, err := p.resolve(ref)
	if err != nil {
		return gjson.Result{}, err
	}
	result, err := p.Call(ctx, method, cdp.Params{"backendNodeId": e.node})
	if failure, is := errors.AsType[*cdp.Error](err); is && failure.Code != cdp.Refused {
		return result, fmt.Errorf("%s cannot be used (%w); app_snapshot shows the page as it is now", ref, err)
	}
	return result, err
}

// Hover moves the mouse to an element, and returns the parameters of that mouse event. It fails if another element
// would get a click there.
func (p *Page) Hover(ctx context.Context, ref string) (at cdp.Params, err error) {
	if _, err := p.onElement(ctx, "DOM.scrollIntoViewIfNeeded", ref); err != nil {
		if e, _ := p.element(ref); e.role == "option" {
			return nil, fmt.Errorf("%s is in a closed list; type its name into the list", ref)
		}
		return nil, err
	}
	shape, err := p.onElement(ctx, "DOM.getContentQuads", ref)
	if err != nil {
		return nil, err
	}
	metrics, err := p.Call(ctx, "Page.getLayoutMetrics", nil)
	corners := shape.Get("quads.0").Array() // x and y of each corner, clockwise from the top left
	view := metrics.Get("cssLayoutViewport")
	if err != nil || len(corners) < 8 {
		return nil, cmp.Or(err, fmt.Errorf("%s takes up no room on the page", ref))
	}
	// The mouse goes to the middle of the part that is in view.
	x := (max(corners[0].Num, 0) + min(corners[4].Num, view.Get("clientWidth").Num)) / 2
	y := (max(corners[1].Num, 0) + min(corners[5].Num, view.Get("clientHeight").Num)) / 2
	if err := p.checkUncovered(ctx, ref, x+view.Get("pageX").Num, y+view.Get("pageY").Num); err != nil {
		return nil, err
	}
	at = cdp.Params{"type": "mouseMoved", "x": x, "y": y}
	_, err = p.Call(ctx, "Input.dispatchMouseEvent", at)
	return at, err
}

// checkUncovered returns an error if a click at a point of the page would miss an element. What is hit there counts as
// the element if either holds the other.
func (p *Page) checkUncovered(ctx context.Context, ref string, x, y float64) error {
	e, _ := p.element(ref)
	hit, err := p.Call(ctx, "DOM.getNodeForLocation", cdp.Params{"x": int(x), "y": int(y)})
	top := hit.Get("backendNodeId").Int()
	if err != nil || top == e.node {
		return err
	}
	ownTree, err := p.subtree(ctx, e.node)
	if err != nil || holdsNode(ownTree, top) {
		return err
	}
	topTree, err := p.subtree(ctx, top)
	if err != nil || holdsNode(topTree, e.node) {
		return err
	}
	if slices.Contains([]string{"checkbox", "radio", "switch"}, e.role) { // These are often drawn over.
		return nil
	}
	tag := topTree.Get("node.localName").Str
	return fmt.Errorf("%s is covered by a <%s>, which would get the click; close that first", ref, tag)
}

// subtree returns the description of a DOM node and of those below it.
func (p *Page) subtree(ctx context.Context, node int64) (gjson.Result, error) {
	return p.Call(ctx, "DOM.describeNode", cdp.Params{"backendNodeId": node, "depth": 50, "pierce": true})
}

// holdsNode reports whether a node is anywhere in a subtree.
func holdsNode(subtree gjson.Result, node int64) bool {
	return strings.Contains(subtree.Raw, fmt.Sprintf(`"backendNodeId":%d,`, node))
}

// Click presses and releases the left button on an element.
func (p *Page) Click(ctx context.Context, ref string) error {
	event, err := p.Hover(ctx, ref)
	if err != nil {
		return err
	}
	event["button"] = "left"
	event["clickCount"] = 1
	for _, step := range []string{"mousePressed", "mouseReleased"} {
		event["type"] = step
		if _, err := p.Call(ctx, "Input.dispatchMouseEvent", event); err != nil {
			return err
		}
	}
	return nil
}

// Type replaces what a field holds, or picks the option of a list. Into a date or a time it types key by key.
func (p *Page) Type(ctx context.Context, ref, text string) error {
	if _, err := p.onElement(ctx, "DOM.focus", ref); err != nil {
		return err
	}
	described, err := p.onElement(ctx, "DOM.describeNode", ref)
	if err != nil {
		return err
	}
	if described.Get("node.localName").Str == "select" {
		return p.selectOption(ctx, ref, text)
	}
	field, _ := p.element(ref)
	switch field.role {
	case "Date", "DateTime", "InputTime":
		return p.pressEach(ctx, text)
	case "button", "link", "checkbox", "radio":
		return fmt.Errorf("%s is a %s, and takes no text", ref, field.role)
	}
	selectAll := cdp.Params{"type": "rawKeyDown", "commands": []string{"selectAll"}}
	if _, err := p.Call(ctx, "Input.dispatchKeyEvent", selectAll); err != nil {
		return err
	}
	if text == "" {
		return p.press(ctx, "Backspace", 0)
	}
	_, err = p.Call(ctx, "Input.insertText", cdp.Params{"text": text})
	return err
}

// Navigate takes the page to an address, which the caller must have checked.
func (p *Page) Navigate(ctx context.Context, address string) error {
	result, err := p.Call(ctx, "Page.navigate", cdp.Params{"url": address})
	if failure := result.Get("errorText").Str; failure != "" {
		return fmt.Errorf("the page did not load: %s", failure)
	}
	return err
}

// Answer accepts or dismisses the open dialog. A prompt gets the text.
func (p *Page) Answer(ctx context.Context, accept bool, text string) error {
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

// Settle waits briefly for the loading and the requests that an action has set off since it began. It returns what is
// still under way.
func (p *Page) Settle(ctx context.Context, began time.Time) (unfinished []string) {
	const (
		interval       = 30 * time.Millisecond
		requestTimeout = 1500 * time.Millisecond
	)
	start := time.Now()
	for quietIntervals := 0; quietIntervals < 2 && ctx.Err() == nil; {
		time.Sleep(interval)
		p.mu.Lock()
		isLoading := p.loading
		isBlocked := p.obstacle != nil
		unfinished = p.pending(began, time.Now())
		p.mu.Unlock()
		timeout := requestTimeout
		if isLoading {
			timeout = StepTimeout
			unfinished = append(unfinished, "the page's loading")
		}
		if isBlocked || time.Since(start) > timeout {
			break
		}
		if unfinished == nil {
			quietIntervals++
		} else {
			quietIntervals = 0
		}
	}
	return unfinished
}
