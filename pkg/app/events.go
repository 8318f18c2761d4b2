package app

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// An EventFilter picks events. With no After, they are the newest.
type EventFilter struct {
	After         *int
	Window, Limit int
	Kind          string
	OnlyTrouble   bool
}

// Events gives what has happened, also after the app has gone.
func (s *Service) Events(ctx context.Context, f EventFilter) (any, error) {
	const usual = 50
	var answer struct {
		Events []tab.Event `json:"events"`
		// Next is the after for the next call.
		Next    int64  `json:"next"`
		Omitted int    `json:"notListed,omitzero"`
		Note    string `json:"note,omitempty"`
	}
	wasAttached := s.live() != nil
	if _, err := s.attached(ctx); err != nil && s.log.Last() == 0 {
		return nil, err
	} else if err != nil {
		answer.Note = "Not attached now: " + err.Error()
	} else if !wasAttached || time.Since(s.opened) < replayTime {
		time.Sleep(replayTime)
	}
	answer.Next = s.log.Last()
	events, someLost := s.log.After(int64(*cmp.Or(f.After, new(0))))
	events = slices.DeleteFunc(events, func(e tab.Event) bool {
		return e.Seq > answer.Next || f.Window != 0 && e.Window != f.Window || f.Kind != "" && e.Kind != f.Kind ||
			f.OnlyTrouble && !e.IsTrouble()
	})
	if f.After == nil {
		slices.Reverse(events)
	}
	left := room
	for _, e := range events[:min(len(events), cmp.Or(f.Limit, usual))] {
		if left -= reply.JSONSize(e); left > 0 {
			answer.Events = append(answer.Events, e)
		}
	}
	if answer.Omitted = len(events) - len(answer.Events); f.After == nil {
		slices.Reverse(answer.Events)
	} else if answer.Omitted > 0 {
		answer.Next = answer.Events[len(answer.Events)-1].Seq
	}
	if someLost {
		answer.Note = strings.TrimSpace(answer.Note + " Older events are no longer kept.")
	}
	return clean(answer, nil)
}

// replayTime lets a page that has just been attached to send what it logged before.
const replayTime = 200 * time.Millisecond
