package relay

import (
	"context"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

const (
	jobsPerPage     = 20
	maxListedPrompt = 200
)

// A JobList is a page of the jobs that this side has sent, newest first.
type JobList struct {
	Jobs []ListedJob `json:"jobs"`
	// NextOffset is the offset of the next page, or zero if no older jobs follow.
	NextOffset int `json:"nextOffset,omitzero"`
}

// A ListedJob is enough of a job to tell it from the others.
type ListedJob struct {
	ID       string         `json:"triggerId"`
	Status   mailbox.Status `json:"status"`
	Progress string         `json:"progress,omitempty"`
	Sent     time.Time      `json:"sent"`
	Path     string         `json:"path"`
	Prompt   string         `json:"prompt"`
}

// postJob posts a job's message, and notes it for the list.
func (s *Service) postJob(ctx context.Context, box *mailbox.Box, m *mailbox.Message, note string) (Trigger, error) {
	t, err := s.post(ctx, m, note)
	if err != nil {
		return t, err
	}
	sent := mailbox.SentJob{
		ID:     m.ID,
		Prompt: abridge(m.Parameters["prompt"], maxListedPrompt),
		Folder: m.Parameters["path"],
		View:   s.policy.View(),
	}
	if box.NoteSent(sent) != nil { // The job is on its way, so this is no reason to fail.
		t.Note += " It could not be added to the list of jobs, so keep its triggerId."
	}
	return t, nil
}

// abridge returns the start of a text as one line, with its secrets masked.
func abridge(text string, limit int) string {
	return strings.Join(strings.Fields(redact.Clip(text, limit)), " ")
}

// Jobs returns the page of jobs that starts at offset. An id gives its holder the job's result, so a job is listed only
// if this policy may read all that its sender could.
func (s *Service) Jobs(ctx context.Context, offset int) (JobList, error) {
	box, err := s.mailbox(ctx)
	if err != nil {
		return JobList{}, err
	}
	var list JobList
	view, budget, position := s.policy.View(), reply.NewBudget(noteRoom), 0
	for sent := range box.Sent() {
		if !view.Covers(sent.View) {
			continue
		}
		position++
		if position <= offset {
			continue
		}
		state, err := box.State(ctx, sent.ID)
		if err != nil {
			continue // Its result has been pruned, or the mailbox was made anew.
		}
		job := ListedJob{
			ID:       sent.ID,
			Status:   state.Status,
			Progress: state.Progress.Line,
			Sent:     sent.Time.Truncate(time.Second),
			Path:     localPath(sent.Folder),
			Prompt:   sent.Prompt,
		}
		if len(list.Jobs) == jobsPerPage || !budget.Spend(reply.JSONSize(job)) {
			list.NextOffset = position - 1
			break
		}
		list.Jobs = append(list.Jobs, job)
	}
	return list, nil
}
