package relay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// Claude Code can request a call of one of Desktop's tools. Desktop carries it out by calling that very tool with the
// request's trigger, so that its client's prompt, its policy and the person's approval apply as to any other call.

// The actions that are requests, each named after its tool.
const (
	SwitchModel      = "switch_model"
	SaveConversation = "save_conversation"
	UpdateConfig     = "update_mcp_config"
)

func isRequest(m mailbox.Message) bool {
	return m.Action == SwitchModel || m.Action == SaveConversation || m.Action == UpdateConfig
}

// requestModel asks Desktop to set the model of later jobs.
func (s *Service) requestModel(ctx context.Context, model string) (Trigger, error) {
	if _, err := modelToSwitchTo(model); err != nil {
		return Trigger{}, err
	}
	return s.postRequest(ctx, SwitchModel, model, map[string]string{"model": model})
}

// requestSaving asks Desktop to save a conversation, at a path that this side may write too.
func (s *Service) requestSaving(ctx context.Context, c Conversation) (Trigger, error) {
	place, err := s.checkConversation(c)
	if err != nil {
		return Trigger{}, err
	}
	c.Path = policy.Portable(place.Path)
	shown := map[string]string{"path": c.Path, "title": c.Title, "messages": reply.Count(len(c.Turns), "message")}
	return s.postRequest(ctx, SaveConversation, c, shown)
}

// requestConfigChange asks Desktop to change its config, if this side may act too.
func (s *Service) requestConfigChange(ctx context.Context, change ConfigChange) (Trigger, error) {
	if s.policy.ReadOnly {
		return Trigger{}, s.policy.RefuseActing("relay")
	}
	if err := s.checkConfigChange(change); err != nil {
		return Trigger{}, err
	}
	shown := map[string]string{
		"name":    change.Name,
		"command": change.Command,
		"args":    strings.Join(change.Args, " "),
		"env":     strings.Join(slices.Sorted(maps.Keys(change.Env)), ", "),
	}
	if change.Remove {
		shown["remove"] = "true"
	}
	return s.postRequest(ctx, UpdateConfig, change, shown)
}

// postRequest posts a request with its tool's arguments. The inbox has what is shown in their place.
func (s *Service) postRequest(
	ctx context.Context, action string, arguments any, shown map[string]string,
) (Trigger, error) {
	encoded, err := json.Marshal(arguments)
	if err != nil {
		return Trigger{}, err
	}
	maps.DeleteFunc(shown, func(_, value string) bool { return value == "" })
	t, err := s.postToDesktop(ctx, mailbox.Message{Action: action, Parameters: shown, Arguments: string(encoded)})
	t.Note = "It waits in Desktop's inbox, which the person asks Desktop to check. " +
		"check_trigger_status gives the outcome."
	return t, err
}

// CallOrCarryOut calls one of Desktop's tools with its own arguments or, given a trigger in their place, with those of
// Claude Code's request for that action. A request ends with the tool's reply. After an error it stays open, since the
// person may yet approve it.
func CallOrCarryOut[Arguments any](
	ctx context.Context, s *Service, action, trigger string, own Arguments,
	tool func(context.Context, Arguments) (string, error),
) (string, error) {
	if trigger == "" {
		return tool(ctx, own)
	}
	if !reflect.ValueOf(own).IsZero() {
		return "", errors.New("triggerId goes with no other argument, since the request has them all")
	}
	box, err := s.mailbox(ctx)
	if err != nil {
		return "", err
	}
	var requested Arguments
	m, isOpen := box.Unended(ctx, trigger)
	if !isOpen || m.Action != action || json.Unmarshal([]byte(m.Arguments), &requested) != nil {
		return "", fmt.Errorf("that trigger is no open request for %s; check_inbox lists those", action)
	}
	audit.Note(ctx, "request", audit.DigestOf([]byte(m.Arguments)))
	outcome, err := tool(ctx, requested)
	if err != nil {
		return "", err
	}
	if err := box.Answer(context.WithoutCancel(ctx), mailbox.Desktop, m.ID, outcome); err != nil {
		outcome += fmt.Sprintf("\n[Claude Code was not told: %v]", err)
	}
	return outcome, nil
}
