package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// conversationPattern captures the UUID of a chat, alone or at the end of its address.
var conversationPattern = lazy.Regexp(`(?i)(?:^|/)([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$`)

// An Action is something that Claude Code asks of Desktop. Each kind uses some of the fields.
type Action struct {
	Kind, Message, Question, Path, Prompt, ConversationID string

	// These are the arguments of a request.
	Model        string
	Conversation Conversation
	ConfigChange ConfigChange
}

// Execute performs an action: it posts it to Desktop's inbox, and for some kinds also opens a link.
func (s *Service) Execute(ctx context.Context, a Action) (Trigger, error) {
	switch a.Kind {
	case Notify:
		return s.postText(ctx, Notify, "message", cmp.Or(a.Message, a.Question, a.Prompt))
	case Ask:
		return s.postText(ctx, Ask, "question", cmp.Or(a.Question, a.Message, a.Prompt))
	case OpenConversation:
		return s.openConversation(ctx, a.ConversationID, a.Prompt)
	case AnalyzeFile:
		return s.analyzeFile(ctx, a.Path, cmp.Or(a.Question, "Explain this file, and point out its faults."))
	case SwitchModel:
		return s.requestModel(ctx, a.Model)
	case SaveConversation:
		return s.requestSaving(ctx, a.Conversation)
	case UpdateConfig:
		return s.requestConfigChange(ctx, a.ConfigChange)
	}
	return Trigger{}, fmt.Errorf("there is no action %.40q", a.Kind)
}

// postText posts to Desktop an action whose one parameter is a text, which must not be blank.
func (s *Service) postText(ctx context.Context, action, parameter, text string) (Trigger, error) {
	if strings.TrimSpace(text) == "" {
		return Trigger{}, fmt.Errorf("%s needs parameters.%s", action, parameter)
	}
	return s.toDesktop(ctx, action, map[string]string{parameter: text})
}

// openConversation opens the chat with an id, or with none a new one. The request also goes to Desktop's inbox, and
// stays there unless the link has done all that was asked.
func (s *Service) openConversation(ctx context.Context, id, prompt string) (Trigger, error) {
	link := newChatLink(prompt)
	parameters := map[string]string{"prompt": prompt}
	note := "Desktop was asked to open a new chat with the prompt filled in, for the person to send."
	if id != "" {
		found := conversationPattern().FindStringSubmatch(strings.TrimSpace(id))
		if found == nil {
			return Trigger{}, errors.New("conversationId must be the UUID at the end of the chat's address")
		}
		link = "claude://claude.ai/chat/" + strings.ToLower(found[1])
		parameters["conversationId"] = found[1]
		note = "Desktop was asked to open that chat."
	}
	t, err := s.toDesktop(ctx, OpenConversation, parameters)
	if err != nil {
		return t, err
	}
	if err := s.openLink(ctx, link); err != nil {
		t.Note = fmt.Sprintf("No link was opened (%v), so it waits in Desktop's inbox.", err)
		return t, nil
	}
	if id != "" && prompt != "" {
		t.Note = note + " A link cannot fill in a prompt there, so that waits in Desktop's inbox."
		return t, nil
	}
	if s.answer(ctx, mailbox.Desktop, t.ID, note) == nil {
		t.Status = mailbox.Completed
	}
	t.Note = note
	return t, nil
}

// analyzeFile posts a file and a question to Desktop, and opens a chat that points to them. The file's text stays out
// of the link, since a link is short and other users of the machine can see a command line.
func (s *Service) analyzeFile(ctx context.Context, path, question string) (Trigger, error) {
	place, info, err := s.policy.Existing(cmp.Or(path, "."), policy.AsFileOrFolder)
	if err != nil {
		return Trigger{}, err
	}
	if info.Mode.IsDir() {
		return Trigger{}, errors.New("give the path of a file; analyze_codebase takes a folder")
	}
	piece, err := s.filePiece(place.Path)
	if err != nil {
		return Trigger{}, err
	}
	t, err := s.postQuestion(ctx, AnalyzeFile, question, place.Path, []string{piece})
	if err != nil {
		return t, err
	}
	prompt := fmt.Sprintf(
		"Claude Code asks about %s:\n\n%s\n\nGet the file with check_inbox, and answer with reply_to_trigger under %s.",
		policy.Portable(place.Path), reply.Clip(question, 1200), t.ID)
	if err := s.openLink(ctx, newChatLink(prompt)); err != nil {
		t.Note = fmt.Sprintf("No link was opened (%v). %s", err, t.Note)
		return t, nil
	}
	t.Note = "Desktop was asked to open a new chat with the question filled in, for the person to send. " +
		"check_trigger_status gives the answer."
	return t, nil
}
