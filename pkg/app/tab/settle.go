package tab

import (
	"context"
	"time"
)

const (
	// usualQuiet is how long a page gets to answer a click, a key or its loading with a request or a dialog.
	usualQuiet = 60 * time.Millisecond
	// briefQuiet is the same for a control's new value or a move of the mouse, which pages take in at once.
	briefQuiet = 2 * time.Millisecond
)

// Settle waits briefly for the loading and the requests that have begun since a time. It returns what is still under
// way.
func (p *Page) Settle(ctx context.Context, began time.Time) (unfinished []string) {
	return p.settle(ctx, began, usualQuiet)
}

// settle is Settle, which returns once nothing has been under way for quietTime.
func (p *Page) settle(ctx context.Context, began time.Time, quietTime time.Duration) (unfinished []string) {
	const requestTimeout = 1500 * time.Millisecond
	start := time.Now()
	lastBusy := start
	poll(ctx, StepTimeout, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		unfinished = p.pending(began, time.Now())
		if p.loading {
			unfinished = append(unfinished, "the page's loading")
		}
		if unfinished != nil {
			lastBusy = time.Now()
			quietTime = usualQuiet // The page has yet to act on the response.
		}
		isOverdue := !p.loading && time.Since(start) > requestTimeout
		return p.obstacle != nil || isOverdue || time.Since(lastBusy) >= quietTime
	})
	return unfinished
}

// poll calls isDone, often at first, until that returns true, and reports whether it did within a limit.
func poll(ctx context.Context, limit time.Duration, isDone func() bool) bool {
	const maxPause = 10 * time.Millisecond
	deadline := time.Now().Add(limit)
	for pause := briefQuiet; !isDone(); pause = min(2*pause, maxPause) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
