package relay

import (
	"context"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
)

// A Sampler returns the answer of the client's model to a prompt.
type Sampler = func(ctx context.Context, prompt string) (string, error)

// Sample answers Claude Code's questions with the client's model until ctx ends. A question that the client declines
// stays in the inbox.
func (s *Service) Sample(ctx context.Context, sample Sampler) {
	mailbox.Poll(ctx, forever, func() bool {
		if mailbox.Exists(s.policy.Settings) {
			s.sampleWaiting(ctx, sample)
		}
		return false
	})
}

// needsTheChat reports whether a message is one that a model with no chat and no tools cannot deal with.
func needsTheChat(m mailbox.Message) bool { return m.Action == JobQuestion || isRequest(m) }

// sampleWaiting answers the questions that wait for Desktop now, one at a time.
func (s *Service) sampleWaiting(ctx context.Context, sample Sampler) {
	const timeout = 10 * time.Minute
	box, err := s.mailbox(ctx)
	if err != nil {
		return
	}
	for m := range box.Waiting(ctx, mailbox.Desktop) {
		if !wantsAnswer(m) || needsTheChat(m) || !box.Hold(ctx, &m) {
			continue
		}
		sampling, cancel := context.WithTimeout(ctx, timeout)
		answer, err := sample(sampling, strings.TrimSpace(m.Parameters["question"]+"\n\n"+m.Parameters["context"]))
		cancel()
		if err == nil {
			_ = box.Answer(ctx, mailbox.Desktop, m.ID, answer) // It may have been answered or cancelled meanwhile.
		}
	}
}
