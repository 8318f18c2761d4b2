package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/guard"
)

// A Choice names a window by its id, by a reference to one of its elements, or by the number of one of its requests.
// With none of these, it names the one that was last used.
type Choice struct {
	ID      int
	Ref     string
	Request int64
}

// pickWindow returns the window that a choice names, if it can be used, and remembers it as the last used.
func (a *attachment) pickWindow(ctx context.Context, choice Choice) (*window, error) {
	all, err := a.listWindows(ctx)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	w, err := choice.among(all, a.chosen)
	switch {
	case err != nil:
		return nil, err
	case !w.isUsable():
		return nil, guard.RefuseWindow(w.ID, w.refusal)
	case w.page == nil:
		return nil, fmt.Errorf("window %d cannot be attached to; another debugger may hold it", w.ID)
	}
	a.chosen = w
	return w, nil
}

// among returns the window that the choice names. If it names none and none has been used, that is the readable window
// with the focus, or else the first readable one.
func (c Choice) among(all []*window, lastUsed *window) (*window, error) {
	find := func(matches func(*window) bool) *window {
		if i := slices.IndexFunc(all, matches); i >= 0 {
			return all[i]
		}
		return nil
	}
	if c.ID != 0 {
		if w := find(func(w *window) bool { return w.ID == c.ID }); w != nil {
			return w, nil
		}
		return nil, fmt.Errorf("there is no window %d, or it has closed; app_list_windows lists them", c.ID)
	}
	owns := func(w *window) bool { return w.page != nil && (w.page.Knows(c.Ref) || w.page.HasRequest(c.Request)) }
	if w := find(owns); w != nil {
		return w, nil
	}
	if lastUsed != nil {
		if w := find(func(w *window) bool { return w.ID == lastUsed.ID }); w != nil {
			return w, nil
		}
		return nil, fmt.Errorf("window %d, which was last used, has closed, and no other was used in its place; "+
			"name one from app_list_windows as windowId", lastUsed.ID)
	}
	if len(all) == 0 {
		return nil, errors.New("there is no window")
	}
	return cmp.Or(
		find(func(w *window) bool { return w.refusal == nil && w.Focused }),
		find(func(w *window) bool { return w.refusal == nil }),
		find((*window).isBlank),
		all[0],
	), nil
}

// inWindow calls read with the chosen window. It checks the window both before and after, since the page may have gone
// off limits meanwhile.
func inWindow[T any](ctx context.Context, s *Service, choice Choice, read func(*window) (T, error)) (T, error) {
	return inWindowCheckedAfter(ctx, s, choice, func(a *attachment, w *window) (T, error) {
		if err := a.guard.CheckPage(ctx, w.page); err != nil {
			var none T
			return none, err
		}
		return read(w)
	})
}

// inWindowCheckedAfter is inWindow without the first check, for a read that itself judges each document as it reads it.
func inWindowCheckedAfter[T any](
	ctx context.Context, s *Service, choice Choice, read func(*attachment, *window) (T, error),
) (T, error) {
	var none T
	a, err := s.attached(ctx)
	if err != nil {
		return none, err
	}
	w, err := a.pickWindow(ctx, choice)
	if err != nil {
		return none, guard.MaskError(err)
	}
	result, err := read(a, w)
	if refusal := a.guard.CheckPage(ctx, w.page); guard.IsRefusal(refusal) {
		return none, refusal
	}
	return result, guard.MaskError(err)
}
