package relay

import (
	"context"
	"strings"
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
	// Steps are the latest of a job that runs, and Question is what it waits for.
	Steps    []string      `json:"steps,omitempty"`
	Question *OpenQuestion `json:"question,omitzero"`
	Result   string        `json:"result,omitempty"`
	// NextOffset is where a result that was cut goes on.
	NextOffset   int      `json:"nextOffset,omitzero"`
	FilesChanged []string `json:"filesChanged,omitempty"`
	Diff         string   `json:"diff,omitempty"`
	// ChangeID stands for all of a job's changes. It is set only if this side's undo store has them.
	ChangeID string `json:"changeId,omitempty"`
	// SessionID is what `claude --resume` takes, in the folder Path.
	SessionID string  `json:"sessionId,omitempty"`
	Path      string  `json:"path,omitempty"`
	CostUSD   float64 `json:"costUsd,omitzero"`
	Note      string  `json:"note,omitempty"`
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

// Status waits up to wait for a trigger to end or to ask a question. It returns the trigger's state with as much of its
// result, from the byte at offset on, as fits in a reply.
func (s *Service) Status(ctx context.Context, id string, wait time.Duration, offset int) (Trigger, error) {
	box, err := s.mailbox(ctx)
	if err != nil {
		return Trigger{}, err
	}
	var state mailbox.State
	var question *OpenQuestion
	mailbox.Poll(ctx, min(wait, maxWait), func() bool {
		state, err = box.State(ctx, id)
		question = openQuestionOf(ctx, box, state)
		return err != nil || state.Status.Ended() || question != nil
	})
	if err != nil {
		return Trigger{}, err
	}
	result := state.Result
	t := Trigger{
		ID:        id,
		Status:    state.Status,
		Progress:  state.Progress.Line,
		Steps:     state.Progress.Steps,
		Question:  question,
		SessionID: result.Session,
		Path:      localPath(result.Folder),
		CostUSD:   result.CostUSD,
		Note:      result.Note,
	}
	if question != nil {
		t.Note = "Answer with reply_to_trigger under " + question.ID + ". Ask the person if it is theirs to decide."
	}
	if offset == 0 {
		s.addChanges(&t, state)
	}
	start := len(reply.Prefix(result.Text, offset))
	t.Result = reply.FitJSON(result.Text[start:], maxContent-reply.JSONSize(t))
	if end := start + len(t.Result); end < len(result.Text) {
		t.NextOffset = end
	}
	return t, nil
}

// addChanges tells in a trigger what its job has changed, and how that is undone.
func (s *Service) addChanges(t *Trigger, state mailbox.State) {
	result := state.Result
	t.FilesChanged, t.Diff = shownPaths(result.FilesChanged), result.Diff
	switch {
	case result.Change == "":
	case s.isOwnChange(state.ID, result.Change):
		t.ChangeID = result.Change
	default:
		t.Note = joinNotes(t.Note, "This side's undo_change does not have the job's changes. cancel_trigger with undo "+
			"takes them back, as does `drawbridge undo "+result.Change+"` on the side that ran it.")
	}
}

// joinNotes returns two notes as one. Either may be empty.
func joinNotes(first, second string) string { return strings.TrimSpace(first + " " + second) }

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
	box, err := s.mailbox(ctx)
	if err == nil && wait {
		_, err = box.Await(ctx, id, forever)
	}
	if err != nil {
		return Trigger{}, err
	}
	t, err := s.Status(ctx, id, 0, 0)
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
	if _, err := s.stop(ctx, id, reason); err != nil {
		return Trigger{}, err
	}
	return s.Status(ctx, id, 0, 0)
}

// stop cancels a trigger, and waits up to ten seconds for its end.
func (s *Service) stop(ctx context.Context, id, reason string) (mailbox.State, error) {
	box, err := s.mailbox(ctx)
	if err == nil {
		err = box.Cancel(ctx, id, reply.Clip(reason, 2000))
	}
	if err != nil {
		return mailbox.State{}, err
	}
	return box.Await(ctx, id, 10*time.Second)
}
