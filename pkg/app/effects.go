package app

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/guard"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// A mark is the newest event and the newest window at some moment.
type mark struct {
	event  int64
	window int
}

// mark returns the mark of this moment.
func (h *History) mark() mark {
	h.mu.Lock()
	defer h.mu.Unlock()
	return mark{event: h.log.Last(), window: h.lastWindow}
}

// describeEffects says what followed an act that began at a mark: a dialog, a new address or window, a download, a file
// chooser, the unfinished requests, and the problems that were logged.
func (a *attachment) describeEffects(ctx context.Context, w *window, outcome tab.Outcome, before mark) string {
	newWindows := make(chan []string, 1)
	go func() { newWindows <- a.describeNewWindows(ctx, before.window, outcome.AskedForWindow) }()
	done := fmt.Sprintf("Done in window %d.", w.ID)
	if err := a.guard.CheckPage(ctx, w.page); guard.IsRefusal(err) {
		return done + " Now " + err.Error()
	}
	lines := []string{strings.TrimSpace(done + " " + outcome.Note)}
	if obstacle := w.page.Obstacle(); obstacle != nil {
		lines = append(lines, "Now "+obstacle.Error())
	}
	if address, _, _ := strings.Cut(w.URL, "#"); w.page.Address() != address {
		lines = append(lines, "It is now at "+reply.Clip(w.page.Address(), maxURL))
	}
	lines = append(lines, <-newWindows...)
	for _, name := range outcome.Downloads {
		lines = append(lines, fmt.Sprintf("A download of %q has begun.", reply.Clip(name, maxTitle)))
	}
	if outcome.OpenedChooser {
		lines = append(lines, `A file chooser has opened; the action "upload" with paths answers it.`)
	}
	if outcome.Unfinished != nil {
		lines = append(lines, "Still under way: "+reply.Clip(strings.Join(outcome.Unfinished, ", "), 500))
	}
	return strings.Join(append(lines, a.describeProblems(before.event)...), "\n")
}

// describeNewWindows returns a line for each window whose id is above lastID. If one is expected, it waits briefly for
// that to come and to have an address.
func (a *attachment) describeNewWindows(ctx context.Context, lastID int, isExpected bool) (lines []string) {
	const timeToOpen, maxListed = 1500 * time.Millisecond, 5
	var opened []*window
	for deadline := time.Now().Add(timeToOpen); ; time.Sleep(20 * time.Millisecond) {
		all, err := a.listWindows(ctx)
		opened = slices.DeleteFunc(all, func(w *window) bool { return w.ID <= lastID })
		haveAddresses := len(opened) > 0 && !slices.ContainsFunc(opened, (*window).isBlank)
		if err != nil || !isExpected || haveAddresses || time.Now().After(deadline) {
			break
		}
	}
	if isExpected && len(opened) == 0 {
		return []string{"The page has asked for a new window, but none has stayed open."}
	}
	for _, w := range opened[:min(len(opened), maxListed)] {
		switch {
		case w.isBlank():
			lines = append(lines, fmt.Sprintf("Window %d has opened, and has no address yet.", w.ID))
		case w.refusal != nil:
			lines = append(lines, fmt.Sprintf("Window %d has opened, and is off limits: %v", w.ID, w.refusal))
		default:
			lines = append(lines, fmt.Sprintf("Window %d has opened at %s", w.ID, reply.Clip(w.URL, maxURL)))
		}
	}
	return lines
}

// describeProblems returns a line for each of the first errors and warnings after the event numbered seq.
func (a *attachment) describeProblems(seq int64) (lines []string) {
	const maxListed = 5
	events, _ := a.log.After(seq)
	problems := slices.DeleteFunc(events, func(e tab.Event) bool { return !e.IsProblem() })
	for _, e := range problems[:min(len(problems), maxListed)] {
		lines = append(lines, e.Kind+": "+reply.Clip(e.Text, 500))
	}
	if more := len(problems) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("[%d more; app_get_events with after %d has all]", more, seq))
	}
	return lines
}
