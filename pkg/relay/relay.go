// Package relay lets Claude Desktop and Claude Code hand work to each other, through package mailbox.
//
// Service.Send posts a job, and Service.Work runs jobs with the real Claude Code. Service.Ask posts a question, which
// Service.Inbox or Service.Sample takes up. Either way Service.Status gives the result.
package relay

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const (
	// room is the most JSON in one reply's messages or result.
	room = 44_000
	// longestWait leaves time to find out that a worker has died.
	longestWait = 33 * time.Second
)

// A Service is one side of the relay. It is safe for concurrent use.
type Service struct {
	policy    *policy.Policy
	audit     *audit.Log
	files     *files.Service
	approvals *approval.Store

	mu  sync.Mutex
	box *mailbox.Box
	// sentJobs holds, by trigger, when each job was sent under this policy.
	sentJobs map[string]time.Time
}

// Open touches nothing until it is used.
func Open(p *policy.Policy, log *audit.Log) *Service {
	return &Service{
		policy: p, audit: log, files: files.New(p, undo.Open(p, log), room), approvals: approval.OpenStrict(p, log),
		sentJobs: map[string]time.Time{},
	}
}

func (s *Service) mailbox(ctx context.Context) (*mailbox.Box, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.box == nil || !mailbox.Exists(s.policy.Settings) {
		box, err := mailbox.Open(ctx, s.policy.Settings)
		if err != nil {
			return nil, err
		}
		s.box = box
	}
	return s.box, nil
}

// A Trigger is a message, and what has become of it.
type Trigger struct {
	ID           string         `json:"triggerId"`
	Status       mailbox.Status `json:"status"`
	Progress     string         `json:"progress,omitempty"`
	Result       string         `json:"result,omitempty"`
	NextOffset   int            `json:"nextOffset,omitzero"`
	FilesChanged []string       `json:"filesChanged,omitempty"`
	CostUSD      float64        `json:"costUsd,omitzero"`
	Note         string         `json:"note,omitempty"`
}

func (s *Service) post(ctx context.Context, m *mailbox.Message, note string) (Trigger, error) {
	box, err := s.mailbox(ctx)
	if err != nil {
		return Trigger{}, err
	}
	box.Prune()
	if *m, err = box.Post(*m); err != nil {
		return Trigger{}, err
	}
	if m.Grant != nil {
		s.noteSentJob(m.ID)
	}
	audit.Note(ctx, "trigger", m.ID)
	return Trigger{ID: m.ID, Status: mailbox.Pending, Note: note}, nil
}

// Status waits a while for a trigger to end, and gives its result from an offset.
func (s *Service) Status(ctx context.Context, id string, wait time.Duration, offset int) (Trigger, error) {
	box, err := s.mailbox(ctx)
	if err != nil {
		return Trigger{}, err
	}
	state, err := box.Await(ctx, id, min(wait, longestWait))
	if err != nil {
		return Trigger{}, err
	}
	r := state.Result
	t := Trigger{ID: id, Status: state.Status, Progress: state.Progress, CostUSD: r.CostUSD, Note: r.Note}
	for i, left := 0, room/3; i < len(r.FilesChanged); i++ {
		if left -= reply.JSONSize(r.FilesChanged[i]); left < 0 {
			t.FilesChanged = append(t.FilesChanged, "and more")
			break
		}
		t.FilesChanged = append(t.FilesChanged, local(r.FilesChanged[i]))
	}
	start := len(reply.Prefix(r.Text, offset))
	if t.Result = fitting(r.Text[start:], room-reply.JSONSize(t)); start+len(t.Result) < len(r.Text) {
		t.NextOffset = start + len(t.Result)
	}
	return t, nil
}

// Cancel gives the trigger's state once it has stopped.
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

// fitting gives a start of some words whose JSON is within a size.
func fitting(words string, size int) string {
	for words = reply.Prefix(words, size); words != "" && reply.JSONSize(words) > size; {
		words = reply.Prefix(words, len(words)*9/10)
	}
	return words
}

// local spells a portable path as this side does, if it can.
func local(portable string) string {
	path, _ := policy.FullPath(portable)
	return cmp.Or(path, portable)
}
