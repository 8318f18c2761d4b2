package tab

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
)

// A point is in CSS pixels, from the top left of a view.
type point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

func pointFrom(value gjson.Result) point { return point{X: value.Get("x").Num, Y: value.Get("y").Num} }

// mouseEvent returns an event of a kind at a point of the window, with more of the protocol's parameters in details.
func mouseEvent(kind string, at point, details cdp.Params) cdp.Command {
	params := cdp.Params{"type": kind, "x": at.X, "y": at.Y}
	maps.Copy(params, details)
	return cdp.Command{Method: "Input.dispatchMouseEvent", Params: params}
}

// send sends input events to the page, and waits until it has handled them.
func (a *Action) send(ctx context.Context, events ...cdp.Command) error {
	_, err := a.page.callAll(ctx, a.page.session, events...)
	return err
}

// aim runs an operation that returns a point on an element, and returns that point in the window. It fails if another
// element would get a click there.
func (a *Action) aim(ctx context.Context, ref, operation string, args ...any) (element, point, error) {
	const timeToDraw, maxTries = 50 * time.Millisecond, 10
	var last point
	for try := 1; ; try++ {
		e, at, err := a.actOn(ctx, ref, operation, args...)
		if err != nil || e.frame.owner == nil {
			return e, pointFrom(at), err
		}
		for owner := e.frame.owner; owner != nil; owner = owner.frame.owner {
			if at, err = a.page.run(ctx, owner.frame, toAct, "project", owner.number, pointFrom(at)); err != nil {
				return e, point{}, blame("the frame around "+ref, err)
			}
		}
		// The browser sends input to a frame in another process by where it last drew that, so all must be at rest.
		if e.frame.session == a.page.session || pointFrom(at) == last || try == maxTries {
			return e, pointFrom(at), nil
		}
		last = pointFrom(at)
		time.Sleep(timeToDraw)
	}
}

// Hover moves the mouse to an element.
func (a *Action) Hover(ctx context.Context, ref string) error {
	_, at, err := a.aim(ctx, ref, "locate")
	if err != nil {
		return err
	}
	a.quietTime = briefQuiet
	return a.send(ctx, mouseEvent("mouseMoved", at, nil))
}

// Click clicks an element count times, while modifiers such as Control+Shift are held.
func (a *Action) Click(ctx context.Context, ref string, count int, modifierNames string) error {
	held, err := parseModifiers(modifierNames)
	if err != nil {
		return err
	}
	a.catchChoosers()
	e, at, err := a.aim(ctx, ref, "prepareClick", count)
	if err != nil {
		return err
	}
	a.expect(e, "was clicked, but has not changed")
	events := []cdp.Command{mouseEvent("mouseMoved", at, cdp.Params{"modifiers": held})}
	for click := 1; click <= count; click++ {
		button := cdp.Params{"button": "left", "clickCount": click, "modifiers": held}
		events = append(events, mouseEvent("mousePressed", at, button), mouseEvent("mouseReleased", at, button))
	}
	return a.send(ctx, events...)
}

// Drag presses the mouse on one element, and releases it on another.
func (a *Action) Drag(ctx context.Context, ref, targetRef string) error {
	if _, _, err := a.aim(ctx, targetRef, "locate"); err != nil { // A drag with nowhere to go is not begun.
		return err
	}
	source, from, err := a.aim(ctx, ref, "locate")
	if err != nil {
		return err
	}
	// The browser would hand a drag of its own to the system, which does not follow these events.
	if _, err := a.page.Call(ctx, "Input.setInterceptDrags", cdp.Params{"enabled": true}); err != nil {
		return err
	}
	defer a.page.Post("Input.setInterceptDrags", cdp.Params{"enabled": false})
	data, err := a.pickUp(ctx, source, from)
	to := from
	if err == nil {
		to, err = a.carry(ctx, from, targetRef, data)
	}
	released := a.send(ctx, mouseEvent("mouseReleased", to, cdp.Params{"button": "left", "clickCount": 1}))
	return cmp.Or(err, released)
}

// dragTo returns the event for a move of the mouse with its button down.
func dragTo(at point) cdp.Command {
	return mouseEvent("mouseMoved", at, cdp.Params{"button": "left", "buttons": 1})
}

// pickUp presses the mouse and moves it a little. If the browser then begins a drag of its own, it returns the data.
func (a *Action) pickUp(ctx context.Context, source element, at point) (data gjson.Result, err error) {
	const farEnough = 8 // pixels, beyond which browsers and libraries take a move for a drag
	isDraggable, err := a.page.run(ctx, source.frame, toRead, "isDraggable", source.number)
	if err == nil {
		err = a.send(ctx,
			mouseEvent("mouseMoved", at, nil),
			mouseEvent("mousePressed", at, cdp.Params{"button": "left", "clickCount": 1}),
			dragTo(point{X: at.X + farEnough, Y: at.Y}),
		)
	}
	if err == nil && isDraggable.Bool() {
		poll(ctx, time.Second, func() bool {
			a.page.mu.Lock()
			defer a.page.mu.Unlock()
			data = a.page.prompted.drag
			return data.Exists()
		})
	}
	return data, err
}

// carry takes what has been picked up to an element, and drops the data there if there is any. It returns where the
// mouse is then.
func (a *Action) carry(ctx context.Context, from point, targetRef string, data gjson.Result) (point, error) {
	dragEvent := func(kind string, at point) cdp.Command {
		// The data's list of files is left out, since the browser would let the page read them.
		kept := jsontext.Value(data.Get("{items,dragOperationsMask}").Raw)
		params := cdp.Params{"type": kind, "x": at.X, "y": at.Y, "data": kept}
		return cdp.Command{Method: "Input.dispatchDragEvent", Params: params}
	}
	target, to, err := a.aim(ctx, targetRef, "locate")
	if err == nil && data.Exists() {
		_, _, err = a.actOn(ctx, targetRef, "expectDrop")
	}
	var steps []cdp.Command
	switch {
	case err != nil && data.Exists():
		return from, cmp.Or(err, a.send(ctx, dragEvent("dragCancel", from)))
	case err != nil:
		return from, err
	case data.Exists():
		a.expect(target, "did not accept the drop")
		steps = []cdp.Command{dragEvent("dragEnter", to), dragEvent("dragOver", to), dragEvent("drop", to)}
	default:
		steps = []cdp.Command{dragTo(point{X: (from.X + to.X) / 2, Y: (from.Y + to.Y) / 2}), dragTo(to)}
	}
	for _, step := range steps { // The browser would merge moves that came together.
		if err := a.send(ctx, step); err != nil {
			return to, err
		}
	}
	return to, nil
}
