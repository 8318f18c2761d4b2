package relay

import (
	"context"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// A Trigger is what a reply says of a message: its id, and what has become of it.
type Trigger struct {
	ID       string         `json:"triggerId"`
	Status   mailbox.Status `json:"status"`
	Progress string         `json:"progress,omitempty"`
	Result   string         `json:"result,omitempty"`
	// NextOffset is where a result that was cut goes on.
	NextOffset   int      `json:"nextOffset,omitzero"`
	FilesChanged []string `json:"filesChanged,omitempty"`
	CostUSD      float64  `json:"costUsd,omitzero"`
	Note         string   `json:"note,omitempty"`
}

// post puts a message in the mailbox, sets its id, and returns its trigger with a note for the model.
func (s *Service) post(ctx context.Context, m *mailbox.Message, note string) (Trigger, error) {
	box, err := s.mailbox(ctx)
	if err != nil {
		return Trigger{}, err
	}
	box.Prune()
	*m, err = box.Post(*m)
	if err != nil {
		return Trigger{}, err
	}
	if m.Grant != nil {
		s.noteSentJob(m.ID)
	}
	audit.Note(ctx, "trigger", m.ID)
	return Trigger{ID: m.ID, Status: mailbox.Pending, Note: note}, nil
}

// Status waits up to wait for a trigger to end, and returns its state with as much of its result, from the byte at
// offset on, as fits in a reply.
func (s *Service) Status(ctx context.Context, id string, wait time.Duration, offset int) (Trigger, error) {
	box, err := s.mailbox(ctx)
	if err != nil {
		return Trigger{}, err
	}
	state, err := box.Await(ctx, id, min(wait, maxWait))
	if err != nil {
		return Trigger{}, err
	}
	result := state.Result
	t := Trigger{
		ID:           id,
		Status:       state.Status,
		Progress:     state.Progress,
		FilesChanged: shownPaths(result.FilesChanged),
		CostUSD:      result.CostUSD,
		Note:         result.Note,
	}
	start := len(reply.Prefix(result.Text, offset))
	t.Result = reply.FitJSON(result.Text[start:], maxContent-reply.JSONSize(t))
	if end := start + len(t.Result); end < len(result.Text) {
		t.NextOffset = end
	}
	return t, nil
}

// shownPaths returns as many portable paths as fit in a third of a reply, spelled as this side spells them.
func shownPaths(paths []string) (shown []string) {
	budget := reply.NewBudget(noteRoom) / 3
	for _, path := range paths {
		if !budget.Spend(reply.JSONSize(path)) {
			return append(shown, "and more")
		}
		shown = append(shown, localPath(path))
	}
	return shown
}

// WholeStatus is like Status, but returns all of the result however long it is. With wait, it waits for as long as the
// trigger takes to end.
func (s *Service) WholeStatus(ctx context.Context, id string, wait bool) (Trigger, error) {
	t, err := s.Status(ctx, id, 0, 0)
	for err == nil && wait && !t.Status.Ended() && ctx.Err() == nil {
		t, err = s.Status(ctx, id, maxWait, 0)
	}
	for err == nil && t.NextOffset > 0 {
		var next Trigger
		next, err = s.Status(ctx, id, 0, t.NextOffset)
		t.Result += next.Result
		t.NextOffset = next.NextOffset
	}
	return t, err
}

// Cancel withdraws a trigger or stops its job, and returns its state once it has stopped or ten seconds have passed.
func (s *Service) Cancel(ctx context.Context, id, reason string) (Trigger, error) {
	box, err := s.mailbox(ctx)
	if err == nil {
		err = box.Cancel(ctx, id, reply.Clip(reason, 2000))
	}
	if err != nil {
		return Trigger{}, err
	}
	return s.Status(ctx, id, 10*time.Second, 0)
}
