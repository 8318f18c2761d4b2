package tab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/chromedp/chromedp/kb"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
)

func (p *Page) resolve(ref string) (element, error) {
	e, known := p.element(ref)
	if !known {
		return e, fmt.Errorf("%q is not in window %d as it is now; app_snapshot gives new references", ref, p.ID)
	}
	return e, nil
}

// onElement makes a call about one, and says so if the page has dropped it.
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

// Hover moves the mouse to an element, and fails if another would get a click there.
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
	corners, view := shape.Get("quads.0").Array(), metrics.Get("cssLayoutViewport")
	if err != nil || len(corners) < 8 {
		return nil, cmp.Or(err, fmt.Errorf("%s takes up no room on the page", ref))
	}
	// The middle of the part that is in view.
	x := (max(corners[0].Num, 0) + min(corners[4].Num, view.Get("clientWidth").Num)) / 2
	y := (max(corners[1].Num, 0) + min(corners[5].Num, view.Get("clientHeight").Num)) / 2
	if err := p.checkUncovered(ctx, ref, x+view.Get("pageX").Num, y+view.Get("pageY").Num); err != nil {
		return nil, err
	}
	at = cdp.Params{"type": "mouseMoved", "x": x, "y": y}
	_, err = p.Call(ctx, "Input.dispatchMouseEvent", at)
	return at, err
}

// checkUncovered takes what is hit for the element if one holds the other, or it is a label.
func (p *Page) checkUncovered(ctx context.Context, ref string, x, y float64) error {
	e, _ := p.element(ref)
	hit, err := p.Call(ctx, "DOM.getNodeForLocation", cdp.Params{"x": int(x), "y": int(y)})
	top := hit.Get("backendNodeId").Int()
	if err != nil || top == e.node {
		return err
	}
	var outer gjson.Result
	for _, pair := range [][2]int64{{e.node, top}, {top, e.node}} {
		if outer, err = p.Call(
			ctx,
			"DOM.describeNode",
			cdp.Params{"backendNodeId": pair[0], "depth": 50, "pierce": true},
		); err != nil {
			return err
		} else if strings.Contains(
			outer.Raw,
			fmt.Sprintf(`"backendNodeId":%d,`, pair[1]),
		) {
			return nil
		}
	}
	if slices.Contains([]string{"checkbox", "radio", "switch"}, e.role) { // which are often drawn over
		return nil
	}
	return fmt.Errorf(
		"%s is covered by a <%s>, which would get the click; close that first",
		ref,
		outer.Get("node.localName").Str,
	)
}

// Click presses and releases the left button on an element.
func (p *Page) Click(ctx context.Context, ref string) error {
	at, err := p.Hover(ctx, ref)
	for _, step := range []string{"mousePressed", "mouseReleased"} {
		if err == nil {
			at["type"], at["button"], at["clickCount"] = step, "left", 1
			_, err = p.Call(ctx, "Input.dispatchMouseEvent", at)
		}
	}
	return err
}

// Type replaces what a field holds. In a date or a time, it types key by key, as a person would.
func (p *Page) Type(ctx context.Context, ref, words string) error {
	if _, err := p.onElement(ctx, "DOM.focus", ref); err != nil {
		return err
	}
	described, err := p.onElement(ctx, "DOM.describeNode", ref)
	if described.Get("node.localName").Str == "select" {
		return p.choose(ctx, ref, words)
	} else if e, _ := p.element(ref); err != nil || slices.Contains([]string{"Date", "DateTime", "InputTime"}, e.role) {
		for _, key := range strings.Split(words, "") {
			err = cmp.Or(err, p.press(ctx, key, 0))
		}
		return err
	} else if slices.Contains([]string{"button", "link", "checkbox", "radio"}, e.role) {
		return fmt.Errorf("%s is a %s, and takes no text", ref, e.role)
	}
	if _, err := p.Call(
		ctx,
		"Input.dispatchKeyEvent",
		cdp.Params{"type": "rawKeyDown", "commands": []string{"selectAll"}},
	); err != nil {
		return err
	} else if words == "" {
		return p.press(ctx, "Backspace", 0)
	}
	_, err = p.Call(ctx, "Input.insertText", cdp.Params{"text": words})
	return err
}

const alt, control, meta, shift = 1, 2, 4, 8

var (
	modifiers = map[string]int{
		"alt":     alt,
		"option":  alt,
		"control": control,
		"ctrl":    control,
		"meta":    meta,
		"cmd":     meta,
		"command": meta,
		"shift":   shift,
	}
	keyNames = map[string]string{
		"space":  " ",
		"esc":    "Escape",
		"return": "Enter",
		"del":    "Delete",
		"up":     "ArrowUp",
		"down":   "ArrowDown",
		"left":   "ArrowLeft",
		"right":  "ArrowRight",
	}
)

// Press takes a key such as Enter or Control+a, for an element or else for what has the focus.
func (p *Page) Press(ctx context.Context, ref, combination string) error {
	held := 0
	for {
		name, rest, _ := strings.Cut(combination, "+")
		if modifier := modifiers[strings.ToLower(strings.TrimSpace(name))]; modifier != 0 && rest != "" {
			held, combination = held|modifier, cmp.Or(strings.TrimSpace(rest), rest)
			continue
		}
		break
	}
	if ref != "" {
		if _, err := p.onElement(ctx, "DOM.focus", ref); err != nil {
			return err
		}
	}
	return p.press(ctx, cmp.Or(keyNames[strings.ToLower(combination)], combination), held)
}

func keyNamed(name string, held int) (*kb.Key, error) {
	if runes := []rune(name); len(runes) == 1 {
		if held&shift != 0 {
			runes[0] = unicode.ToUpper(runes[0])
		} else if held != 0 {
			runes[0] = unicode.ToLower(runes[0])
		}
		return cmp.Or(kb.Keys[runes[0]], &kb.Key{Key: name, Text: name, Print: true}), nil
	}
	for _, key := range kb.Keys {
		if strings.EqualFold(key.Key, name) {
			return key, nil
		}
	}
	return nil, fmt.Errorf("there is no key %q; keys are named as Enter, Tab, ArrowDown or Control+a", name)
}

func (p *Page) press(ctx context.Context, name string, held int) error {
	key, err := keyNamed(name, held)
	if err != nil {
		return err
	}
	event := cdp.Params{
		"type":                  "rawKeyDown",
		"key":                   key.Key,
		"code":                  key.Code,
		"windowsVirtualKeyCode": key.Windows,
		"modifiers":             held,
	}
	if key.Print && held&^shift == 0 {
		event["type"], event["text"] = "keyDown", key.Text
	}
	if _, err = p.Call(ctx, "Input.dispatchKeyEvent", event); err == nil {
		event["type"] = "keyUp"
		delete(event, "text")
		_, err = p.Call(ctx, "Input.dispatchKeyEvent", event)
	}
	return err
}

// Navigate takes an address that has been checked.
func (p *Page) Navigate(ctx context.Context, address string) error {
	result, err := p.Call(ctx, "Page.navigate", cdp.Params{"url": address})
	if failure := result.Get("errorText").Str; failure != "" {
		return fmt.Errorf("the page did not load: %s", failure)
	}
	return err
}

// Answer takes the words for a prompt.
func (p *Page) Answer(ctx context.Context, accept bool, words string) error {
	open := p.Obstacle()
	if _, isDialog := errors.AsType[*Dialog](open); !isDialog {
		return cmp.Or(open, errors.New("no dialog is open"))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, Patience, errSilent)
	defer cancel()
	_, err := p.conn.Call(
		ctx,
		p.session,
		"Page.handleJavaScriptDialog",
		cdp.Params{"accept": accept, "promptText": words},
	)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil && p.obstacle == open { //nolint:errorlint // this very one, and not the next
		p.block(nil)
	}
	return err
}

// Settle waits briefly for what an act has set off, and gives what is still under way.
func (p *Page) Settle(ctx context.Context, began time.Time) (unfinished []string) {
	const quiet, forRequests = 30 * time.Millisecond, 1500 * time.Millisecond
	for start, calm := time.Now(), 0; calm < 2 && ctx.Err() == nil; {
		time.Sleep(quiet)
		p.mu.Lock()
		loading, isBlocked := p.loading, p.obstacle != nil
		unfinished = p.pending(began, time.Now())
		p.mu.Unlock()
		if calm++; loading {
			unfinished = append(unfinished, "the page's loading")
		}
		if waited := time.Since(start); isBlocked || waited > Patience || waited > forRequests && !loading {
			break
		} else if unfinished != nil {
			calm = 0
		}
	}
	return unfinished
}
