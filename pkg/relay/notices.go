package relay

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"log/slog"

	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const (
	// maxHookOutput is below the 10,000 characters at which Claude Code cuts a hook's output.
	maxHookOutput = 9500
	maxNotice     = 8000
)

// NotifyCode leaves a message for the next interactive Claude Code that looks.
func (s *Service) NotifyCode(ctx context.Context, message string) (Trigger, error) {
	if strings.TrimSpace(message) == "" || len(message) > maxNotice {
		return Trigger{}, fmt.Errorf("the message must have 1 to %d bytes; save a longer one as a file, and name that",
			maxNotice)
	}
	m := mailbox.Message{Queue: mailbox.Code, Action: Notify, Parameters: map[string]string{"message": message}}
	return s.post(ctx, &m, "Claude Code sees it when it next starts, gets a prompt or ends a turn.")
}

// Notices takes as many of the messages for Claude Code as a hook can print, puts their delivery on the audit log, and
// returns their text. A failure to record that is only logged, since the messages have been taken by then.
func (s *Service) Notices(ctx context.Context, log *slog.Logger) (text string, err error) {
	if mailbox.Count(s.policy.Settings).ForCode == 0 {
		return "", nil
	}
	box, err := s.mailbox(ctx)
	if err != nil {
		return "", errors.Join(errors.New("a message from Desktop cannot be read"), err)
	}
	var ids []string
	for m := range box.Waiting(ctx, mailbox.Code) {
		notice := fmt.Sprintf("A message from Claude Desktop, which reply_to_trigger can answer under %s:\n%s\n\n",
			m.ID, m.Parameters["message"])
		if len(text)+len(notice) > maxHookOutput {
			break
		}
		if take(ctx, box, &m) {
			text += notice
			ids = append(ids, m.ID)
		}
	}
	if ids == nil {
		return "", nil
	}
	record := map[string]any{"bridge": "relay", "triggers": ids, "outcome": "ok"}
	if _, err := s.audit.Append(audit.KindCall, "relay hook", record); err != nil {
		log.Error("delivery not recorded", "error", err)
	}
	return text, nil
}
