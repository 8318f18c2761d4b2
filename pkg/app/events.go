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

// matches reports whether an event is of the window, kind and level that the filter asks for.
func (f EventFilter) matches(e tab.Event) bool {
	return (f.Window == 0 || e.Window == f.Window) &&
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

// Events returns the logged events that a filter picks, oldest first. It works also after the app has gone.
func (s *Service) Events(ctx context.Context, f EventFilter) (any, error) {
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
	list, someLost := f.pick(s.log)
	if someLost {
		note = strings.TrimSpace(note + " Older events are no longer kept.")
	}
	list.Note = note
	return guard.MaskRecord(list, nil)
}

// pick returns as many of a log's matching events as fit in a reply, and reports whether the log has dropped some.
func (f EventFilter) pick(log *tab.Log) (list eventList, someLost bool) {
	const defaultLimit = 50
	wantsNewest := f.After == nil
	var after int64
	if !wantsNewest {
		after = int64(*f.After)
	}
	list.Next = log.Last()
	events, someLost := log.After(after)
	events = slices.DeleteFunc(events, func(e tab.Event) bool { return e.Seq > list.Next || !f.matches(e) })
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
	return list, someLost
}

// replayTime is how long a page that has just been attached to gets to send what it logged before.
const replayTime = 200 * time.Millisecond
