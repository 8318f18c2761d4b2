package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// Desktop cuts a longer link's prompt.
const longestLink = 14_000

var conversationPattern = lazy.Regexp(`(?i)(?:^|/)([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$`)

// An Action is something that Claude Code asks of Desktop. Each kind uses some of the fields.
type Action struct{ Kind, Message, Question, Path, Prompt, ConversationID string }

// Execute posts an action to Desktop's inbox, or opens a link where that is the way.
func (s *Service) Execute(ctx context.Context, a Action) (Trigger, error) {
	switch a.Kind {
	case Notify, Ask:
		name, words := "message", cmp.Or(a.Message, a.Question, a.Prompt)
		if a.Kind == Ask {
			name, words = "question", cmp.Or(a.Question, words)
		}
		if strings.TrimSpace(words) == "" {
			return Trigger{}, fmt.Errorf("%s needs parameters.%s", a.Kind, name)
		}
		return s.toDesktop(ctx, a.Kind, map[string]string{name: words})
	case OpenConversation:
		return s.openConversation(ctx, a.ConversationID, a.Prompt)
	case AnalyzeFile:
		return s.analyzeFile(ctx, a.Path, cmp.Or(a.Question, "Explain this file, and point out its faults."))
	}
	return Trigger{}, fmt.Errorf("there is no action %.40q", a.Kind)
}

func newChat(prompt string) string {
	return strings.TrimSuffix(
		"claude://claude.ai/new?q="+strings.ReplaceAll(url.QueryEscape(prompt), "+", "%20"),
		"?q=",
	)
}

func (s *Service) openConversation(ctx context.Context, id, prompt string) (Trigger, error) {
	link, parameters := newChat(prompt), map[string]string{"prompt": prompt}
	if found := conversationPattern().FindStringSubmatch(strings.TrimSpace(id)); found != nil {
		link, parameters["conversationId"] = "claude://claude.ai/chat/"+strings.ToLower(found[1]), found[1]
	} else if id != "" {
		return Trigger{}, errors.New("conversationId must be the UUID at the end of the chat's address")
	}
	t, err := s.toDesktop(ctx, OpenConversation, parameters)
	if err != nil {
		return t, err
	}
	note := "Desktop was asked to open a new chat with the prompt filled in, for the person to send."
	if id != "" {
		note = "Desktop was asked to open that chat."
	}
	switch failure := s.open(ctx, link); {
	case failure != nil:
		t.Note = fmt.Sprintf("No link was opened (%v), so it waits in Desktop's inbox.", failure)
	case id != "" && prompt != "":
		t.Note = note + " A link cannot fill in a prompt there, so that waits in Desktop's inbox."
	default:
		box, err := s.mailbox(ctx)
		if err == nil && box.Answer(ctx, mailbox.Desktop, t.ID, note) == nil {
			t.Status = mailbox.Completed
		}
		t.Note = note
	}
	return t, nil
}

// analyzeFile leaves the file's text in the inbox, since a link is short and other users of the machine can see a command line.
func (s *Service) analyzeFile(ctx context.Context, path, question string) (Trigger, error) {
	place, info, err := s.policy.Existing(cmp.Or(path, "."), policy.AsFileOrFolder)
	isFolder := info.Mode.IsDir()
	if err == nil && isFolder {
		err = errors.New("give the path of a file; analyze_codebase takes a folder")
	}
	if err != nil {
		return Trigger{}, err
	}
	content, err := s.code(ctx, place.Path, false, false)
	if err != nil {
		return Trigger{}, err
	}
	t, err := s.toDesktop(
		ctx,
		AnalyzeFile,
		map[string]string{
			"question": question,
			"path":     policy.Portable(place.Path),
			"context":  shareRoom(content, contextRoom),
		},
	)
	if err != nil {
		return t, err
	}
	prompt := fmt.Sprintf(
		"Claude Code asks about %s:\n\n%s\n\nGet the file with check_inbox, and answer with reply_to_trigger under %s.",
		policy.Portable(place.Path),
		reply.Clip(question, 1200),
		t.ID,
	)
	if failure := s.open(ctx, newChat(prompt)); failure != nil {
		t.Note = fmt.Sprintf("No link was opened (%v). %s", failure, t.Note)
	} else {
		t.Note = "Desktop was asked to open a new chat with the question filled in, for the person to send. check_trigger_status gives the answer."
	}
	return t, nil
}

// open hands a link to the system, with no shell between.
func (s *Service) open(ctx context.Context, link string) error {
	argv := []string{"xdg-open", link}
	switch {
	case len(link) > longestLink:
		return errors.New("the prompt is too long for one")
	case runtime.GOOS == "darwin":
		argv[0] = "/usr/bin/open"
	case runtime.GOOS == "windows":
		argv = []string{os.Getenv("SYSTEMROOT") + `\System32\rundll32.exe`, "url.dll,FileProtocolHandler", link}
	case os.Getenv("WSL_DISTRO_NAME") != "":
		argv = []string{local("C:/Windows/System32/rundll32.exe"), "url.dll,FileProtocolHandler", link}
	}
	cmd, err := sandbox.OwnCommand(
		context.WithoutCancel(ctx),
		s.policy,
		argv,
		"DISPLAY",
		"WAYLAND_DISPLAY",
		"XAUTHORITY",
		"DBUS_SESSION_BUS_ADDRESS",
		"XDG_RUNTIME_DIR",
		"XDG_CURRENT_DESKTOP",
		"XDG_DATA_DIRS",
		"WSL_INTEROP",
	)
	if err != nil {
		return err
	}
	sandbox.Isolate(cmd)
	ended := make(chan error, 1)
	go func() { ended <- cmd.Run() }()
	select {
	case err := <-ended:
		return err
	case <-time.After(3 * time.Second): // xdg-open lasts as long as an app that it starts
		return nil
	}
}
