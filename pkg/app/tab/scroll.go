package tab

import (
	"context"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
)

// Scroll turns the mouse's wheel by some pixels, over an element or, if ref is empty, in the middle of the window. With
// no distance it only brings the element into view.
func (a *Action) Scroll(ctx context.Context, ref string, right, down int) error {
	under, at, err := a.wheelPoint(ctx, ref)
	if err != nil || right == 0 && down == 0 {
		return err
	}
	scrollers, err := a.page.scrollersAround(ctx, under)
	if err != nil {
		return err
	}
	wheel := mouseEvent("mouseWheel", at, cdp.Params{"deltaX": right, "deltaY": down})
	if err := a.send(ctx, mouseEvent("mouseMoved", at, nil), wheel); err != nil {
		return err
	}
	// The browser scrolls after it has answered, and may take several frames for that.
	const timeToScroll, timeAtRest = 700 * time.Millisecond, 40 * time.Millisecond
	var lastMove time.Time
	poll(ctx, timeToScroll, func() bool {
		if now := a.page.describeMove(ctx, scrollers); now != a.note {
			a.note = now
			lastMove = time.Now()
		}
		return a.note != "" && time.Since(lastMove) >= timeAtRest
	})
	if a.note == "" {
		a.note = "Nothing around the mouse has scrolled. It may be at its end, or the page may use the wheel itself."
	}
	return nil
}

// wheelPoint returns the element that a reference names, or with none the one in the middle of the window, and a point
// on it.
func (a *Action) wheelPoint(ctx context.Context, ref string) (element, point, error) {
	if ref != "" {
		return a.aim(ctx, ref, "locate")
	}
	top, middle, err := a.page.readFrame(ctx, nil, "middleOfView")
	return element{frame: top, number: int(middle.Get("number").Int())}, pointFrom(middle), err
}

// A scroller is an element that can scroll, with the offsets that the page script gave for it.
type scroller struct {
	element
	offsets gjson.Result
}

// scrollersAround returns what could scroll when the wheel is turned over an element, the innermost first.
func (p *Page) scrollersAround(ctx context.Context, inner element) (all []scroller, err error) {
	for e := &inner; e != nil; e = e.frame.owner {
		listed, err := p.run(ctx, e.frame, toRead, "scrollersAround", e.number)
		if err != nil {
			return nil, blame("what is under the mouse", err)
		}
		for _, offsets := range listed.Array() {
			around := element{frame: e.frame, number: int(offsets.Get("number").Int())}
			all = append(all, scroller{element: around, offsets: offsets})
		}
	}
	return all, nil
}

// describeMove says where the first of some scrollers that has moved is now. It returns "" if none has moved.
func (p *Page) describeMove(ctx context.Context, scrollers []scroller) string {
	for _, s := range scrollers {
		now, err := p.run(ctx, s.frame, toRead, "offsetsOf", s.number)
		if err == nil && now.Get("[x,y]").Raw != s.offsets.Get("[x,y]").Raw {
			get := now.Get
			return fmt.Sprintf(
				"Scrolled to %s of %s down, and %s of %s right.",
				get("y"),
				get("maxY"),
				get("x"),
				get("maxX"),
			)
		}
	}
	return ""
}
