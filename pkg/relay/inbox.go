package relay

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// The actions that need no context.
const (
	Notify           = "notify"
	Ask              = "ask"
	OpenConversation = "open_conversation"
	AnalyzeFile      = "analyze_file"
)

// inbox returns the queue that this side reads.
func (s *Service) inbox() mailbox.Queue { return mailbox.Queue(sideSetting.In(s.policy.Settings)) }

// wantsAnswer reports whether a message is a question, as opposed to one that only has to be delivered.
func wantsAnswer(m mailbox.Message) bool { return m.Action != Notify && m.Action != OpenConversation }

// toDesktop posts an action to Desktop's inbox.
func (s *Service) toDesktop(ctx context.Context, action string, parameters map[string]string) (Trigger, error) {
	return s.postToDesktop(ctx, mailbox.Message{Action: action, Parameters: parameters})
}

// postToDesktop posts a message to Desktop's inbox, if its parameters are small enough to be read in one reply.
func (s *Service) postToDesktop(ctx context.Context, m mailbox.Message) (Trigger, error) {
	const maxParameters = maxContent - 200 // The rest is for the id and the action.
	if size := reply.JSONSize(m.Parameters); size > maxParameters {
		return Trigger{}, fmt.Errorf("the message has %d bytes, and Desktop can read %d at once; shorten it",
			size, maxParameters)
	}
	const note = "Desktop cannot be pushed to: unless its client lends its model, the person asks it to check its " +
		"inbox. check_trigger_status gives the answer."
	m.Queue = mailbox.Desktop
	return s.post(ctx, &m, note)
}

// A Letter is a message as its reader sees it.
type Letter struct {
	ID         string            `json:"triggerId"`
	Action     string            `json:"action"`
	Parameters map[string]string `json:"parameters"`
}

// Mail is as much of the inbox as fits in a reply.
type Mail struct {
	Messages []Letter `json:"messages"`
	Note     string   `json:"note,omitempty"`
}

// take claims a waiting message, and reports whether this reader got it. One that wants no answer ends with a receipt.
func take(ctx context.Context, box *mailbox.Box, m *mailbox.Message) bool {
	if wantsAnswer(*m) {
		return box.Hold(ctx, m)
	}
	return box.Settle(ctx, *m, mailbox.Completed, mailbox.Result{Text: "It was delivered.", Receipt: true}) == nil
}

// A mailBuilder collects letters for as long as they fit in a reply.
type mailBuilder struct {
	mail    Mail
	budget  reply.Budget
	omitted int
}

// add adds a message if it fits and claim then returns true. The first always fits, so that no message blocks an inbox.
func (b *mailBuilder) add(m mailbox.Message, claim func() bool) {
	letter := Letter{ID: m.ID, Action: m.Action, Parameters: m.Parameters}
	if path := m.Parameters["path"]; path != "" {
		letter.Parameters["path"] = localPath(path)
	}
	left := b.budget
	if !left.Spend(reply.JSONSize(letter)) {
		if b.mail.Messages != nil {
			b.omitted++
			return
		}
		left = 0
	}
	if !claim() {
		return
	}
	b.budget = left
	b.mail.Messages = append(b.mail.Messages, letter)
	if advice := adviceOn(m); !strings.Contains(b.mail.Note, advice) {
		b.mail.Note = joinNotes(b.mail.Note, advice)
	}
}

// adviceOn returns what the reader of a message is to do with it, if anything.
func adviceOn(m mailbox.Message) string {
	switch {
	case isRequest(m):
		return "To carry out " + m.Action + ", call that tool with only the triggerId; to decline, use cancel_trigger."
	case wantsAnswer(m):
		return "Answer each question with reply_to_trigger."
	}
	return ""
}

// Inbox returns the new messages, and then the questions that have had no answer, so that none is lost with a chat.
// If there are neither, it waits up to wait for one.
func (s *Service) Inbox(ctx context.Context, wait time.Duration) (Mail, error) {
	box, err := s.mailbox(ctx)
	if err != nil {
		return Mail{}, err
	}
	b := mailBuilder{budget: reply.NewBudget(noteRoom)}
	isOrphaned := func(m mailbox.Message) bool { return withdrawIfOrphaned(ctx, box, m) }
	unanswered := slices.DeleteFunc(slices.Collect(box.Unanswered(ctx, s.inbox())), isOrphaned)
	mailbox.Poll(ctx, min(wait, maxWait), func() bool {
		for m := range box.Waiting(ctx, s.inbox()) {
			b.add(m, func() bool { return !isOrphaned(m) && take(ctx, box, &m) })
		}
		return b.mail.Messages != nil || unanswered != nil
	})
	for _, m := range unanswered {
		b.add(m, func() bool { return true }) // It has been claimed already.
	}
	if b.omitted > 0 {
		more := fmt.Sprintf("%d more did not fit; call again after these.", b.omitted)
		b.mail.Note = joinNotes(b.mail.Note, more)
	}
	return b.mail, nil
}

// Reply ends a message of this side's inbox with an answer.
func (s *Service) Reply(ctx context.Context, id, answer string) (Trigger, error) {
	return Trigger{ID: id, Status: mailbox.Completed}, s.answer(ctx, s.inbox(), id, answer)
}

// answer ends a message of either side's inbox with a text.
func (s *Service) answer(ctx context.Context, queue mailbox.Queue, id, text string) error {
	box, err := s.mailbox(ctx)
	if err != nil {
		return err
	}
	return box.Answer(ctx, queue, id, text)
}
