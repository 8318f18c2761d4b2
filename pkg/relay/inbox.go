package relay

import (
	"context"
	"errors"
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

// Claude Code cuts a hook's output at 10,000 characters.
const hookRoom, longestNotice = 9500, 8000

func (s *Service) inbox() mailbox.Queue { return mailbox.Queue(sideSetting.In(s.policy.Settings)) }

func wantsAnswer(m mailbox.Message) bool { return m.Action != Notify && m.Action != OpenConversation }

// NotifyCode leaves a message for the next interactive Claude Code that looks.
func (s *Service) NotifyCode(ctx context.Context, message string) (Trigger, error) {
	if strings.TrimSpace(message) == "" || len(message) > longestNotice {
		return Trigger{}, fmt.Errorf(
			"the message must have 1 to %d bytes; save a longer one as a file, and name that",
			longestNotice,
		)
	}
	return s.post(
		ctx,
		&mailbox.Message{Queue: mailbox.Code, Action: Notify, Parameters: map[string]string{"message": message}},
		"Claude Code sees it when it next starts, gets a prompt or ends a turn.",
	)
}

func (s *Service) toDesktop(ctx context.Context, action string, parameters map[string]string) (Trigger, error) {
	if size := reply.JSONSize(parameters); size > room-200 {
		return Trigger{}, fmt.Errorf(
			"the message has %d bytes, and Desktop can read %d at once; shorten it",
			size,
			room-200,
		)
	}
	return s.post(
		ctx,
		&mailbox.Message{Queue: mailbox.Desktop, Action: action, Parameters: parameters},
		"Desktop cannot be pushed to: unless its client lends its model, the person asks it to check its inbox. check_trigger_status gives the answer.",
	)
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

// take reports whether this reader is the one that gets a waiting message. One that wants no answer ends with that.
func take(ctx context.Context, box *mailbox.Box, m *mailbox.Message) bool {
	if wantsAnswer(*m) {
		return box.Hold(ctx, m)
	}
	return box.Settle(ctx, *m, mailbox.Completed, mailbox.Result{Text: "It was delivered.", Receipt: true}) == nil
}

// Inbox gives the new messages, and then the questions that have had no answer, so that none is lost with a chat.
func (s *Service) Inbox(ctx context.Context, wait time.Duration) (mail Mail, err error) {
	box, err := s.mailbox(ctx)
	if err != nil {
		return mail, err
	}
	left, more := room, 0
	offer := func(m mailbox.Message, isNew bool) {
		letter := Letter{m.ID, m.Action, m.Parameters}
		if path := m.Parameters["path"]; path != "" {
			letter.Parameters["path"] = local(path)
		}
		if size := reply.JSONSize(letter); size > left && mail.Messages != nil {
			more++
		} else if !isNew || take(ctx, box, &m) {
			if left, mail.Messages = left-size, append(mail.Messages, letter); wantsAnswer(m) {
				mail.Note = "Answer each question with reply_to_trigger."
			}
		}
	}
	unanswered := slices.Collect(box.Unanswered(ctx, s.inbox()))
	mailbox.Poll(ctx, min(wait, longestWait), func() bool {
		for m := range box.Waiting(ctx, s.inbox()) {
			offer(m, true)
		}
		return mail.Messages != nil || unanswered != nil
	})
	for _, m := range unanswered {
		offer(m, false)
	}
	if more > 0 {
		mail.Note = strings.TrimSpace(fmt.Sprintf("%s %d more did not fit; call again after these.", mail.Note, more))
	}
	return mail, nil
}

// Reply ends a message of this side's inbox with an answer.
func (s *Service) Reply(ctx context.Context, id, answer string) (Trigger, error) {
	box, err := s.mailbox(ctx)
	if err == nil {
		err = box.Answer(ctx, s.inbox(), id, answer)
	}
	return Trigger{ID: id, Status: mailbox.Completed}, err
}

// Sample answers Claude Code's questions with the client's model until ctx ends. One that the client declines stays in the inbox.
func (s *Service) Sample(ctx context.Context, sample func(ctx context.Context, prompt string) (string, error)) {
	const patience, forever = 10 * time.Minute, 100_000 * time.Hour
	mailbox.Poll(ctx, forever, func() bool {
		if !mailbox.Exists(s.policy.Settings) {
			return false
		}
		box, err := s.mailbox(ctx)
		if err != nil {
			return false
		}
		for m := range box.Waiting(ctx, mailbox.Desktop) {
			if wantsAnswer(m) && box.Hold(ctx, &m) {
				asking, cancel := context.WithTimeout(ctx, patience)
				if answer, err := sample(
					asking,
					strings.TrimSpace(m.Parameters["question"]+"\n\n"+m.Parameters["context"]),
				); err == nil {
					_ = box.Answer(
						ctx,
						mailbox.Desktop,
						m.ID,
						answer,
					) // it may have been answered or cancelled meanwhile
				}
				cancel()
			}
		}
		return false
	})
}

// Notices takes as many of Claude Code's messages as a hook can print, and gives them in words.
func (s *Service) Notices(ctx context.Context) (words string, ids []string, err error) {
	if counts := mailbox.Count(s.policy.Settings); counts.ForCode == 0 {
		return "", nil, nil
	}
	box, err := s.mailbox(ctx)
	if err != nil {
		return "", nil, errors.Join(errors.New("a message from Desktop cannot be read"), err)
	}
	for m := range box.Waiting(ctx, mailbox.Code) {
		notice := fmt.Sprintf(
			"A message from Claude Desktop, which reply_to_trigger can answer under %s:\n%s\n\n",
			m.ID,
			m.Parameters["message"],
		)
		if len(words)+len(notice) > hookRoom {
			break
		} else if take(ctx, box, &m) {
			words, ids = words+notice, append(ids, m.ID)
		}
	}
	return words, ids, nil
}
