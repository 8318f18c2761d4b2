package app

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/page"
	"github.com/drawbridge-mcp/drawbridge/pkg/text"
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
	var reply struct {
		Events []page.Event `json:"events"`
		// Next is the after for the next call.
		Next    int64  `json:"next"`
		Omitted int    `json:"notListed,omitzero"`
		Note    string `json:"note,omitempty"`
	}
	wasAttached := s.live() != nil
	if _, err := s.attached(ctx); err != nil && s.log.Last() == 0 {
		return nil, err
	} else if err != nil {
		reply.Note = "Not attached now: " + err.Error()
	} else if !wasAttached || time.Since(s.opened) < replayTime {
		time.Sleep(replayTime)
	}
	reply.Next = s.log.Last()
	events, someLost := s.log.After(int64(*cmp.Or(f.After, new(0))))
	events = slices.DeleteFunc(events, func(e page.Event) bool {
		return e.Seq > reply.Next || f.Window != 0 && e.Window != f.Window || f.Kind != "" && e.Kind != f.Kind || f.OnlyTrouble && !e.IsTrouble()
	})
	if f.After == nil {
		slices.Reverse(events)
	}
	left := room
	for _, e := range events[:min(len(events), cmp.Or(f.Limit, usual))] {
		if left -= text.JSONSize(e); left > 0 {
			reply.Events = append(reply.Events, e)
		}
	}
	if reply.Omitted = len(events) - len(reply.Events); f.After == nil {
		slices.Reverse(reply.Events)
	} else if reply.Omitted > 0 {
		reply.Next = reply.Events[len(reply.Events)-1].Seq
	}
	if someLost {
		reply.Note = strings.TrimSpace(reply.Note + " Older events are no longer kept.")
	}
	return clean(reply, nil)
}

// replayTime lets a page that has just been attached to send what it logged before.
const replayTime = 200 * time.Millisecond
