package app

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/guard"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// An EventFilter picks events. A zero field does not narrow the choice.
type EventFilter struct {
	// After asks for the oldest events after that number. If it is nil, the newest are picked.
	After         *int
	Window, Limit int
	Kind          string
	OnlyProblems  bool
}

// matches reports whether an event is of the number, window, kind and level that the filter asks for.
func (f EventFilter) matches(e tab.Event) bool {
	return e.Seq > f.after() &&
		(f.Window == 0 || e.Window == f.Window) &&
		(f.Kind == "" || e.Kind == f.Kind) &&
		(!f.OnlyProblems || e.IsProblem())
}

// An eventList is the reply of Events.
type eventList struct {
	Events []tab.Event `json:"events"`
	// Next is the After with which a later call goes on.
	Next    int64  `json:"next"`
	Omitted int    `json:"notListed,omitzero"`
	Note    string `json:"note,omitempty"`
}

// Events returns the logged events that a filter picks, oldest first. It works also after the app has gone,
// except for the kind request, which lists what a window has loaded.
func (s *Service) Events(ctx context.Context, f EventFilter) (any, error) {
	if f.Kind == tab.RequestKind {
		return s.requests(ctx, f)
	}
	wasAttached := s.live() != nil
	_, err := s.attached(ctx)
	var note string
	switch {
	case err != nil && s.log.Last() == 0:
		return nil, err
	case err != nil:
		note = "Not attached now: " + err.Error()
	case !wasAttached || time.Since(s.opened) < replayTime:
		time.Sleep(replayTime)
	}
	last := s.log.Last()
	events, someLost := s.log.After(f.after())
	list := f.pick(events, last)
	if someLost {
		note = strings.TrimSpace(note + " Older events are no longer kept.")
	}
	list.Note = note
	return guard.MaskRecord(list, nil)
}

// after returns the number above which the filter wants events.
func (f EventFilter) after() int64 {
	if f.After == nil {
		return 0
	}
	return int64(*f.After)
}

// pick returns as many of the matching events, up to the one numbered last, as fit in a reply.
func (f EventFilter) pick(events []tab.Event, last int64) eventList {
	const defaultLimit = 50
	wantsNewest := f.After == nil
	list := eventList{Next: last}
	events = slices.DeleteFunc(events, func(e tab.Event) bool { return e.Seq > last || !f.matches(e) })
	if wantsNewest {
		slices.Reverse(events)
	}
	page, more := reply.Page(slices.Values(events), maxContent-1, cmp.Or(f.Limit, defaultLimit))
	if wantsNewest {
		slices.Reverse(page)
	} else if more {
		list.Next = page[len(page)-1].Seq
	}
	list.Events = page
	list.Omitted = len(events) - len(page)
	return list
}

// replayTime is how long a page that has just been attached to gets to send what it logged before.
const replayTime = 200 * time.Millisecond
