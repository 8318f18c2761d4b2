package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

// actionParameters are those of every action of execute_from_code.
type actionParameters struct {
	Question       string `json:"question,omitempty" audit:"digest" help:"For ask and analyze_file"`
	Message        string `json:"message,omitempty" audit:"digest" help:"For notify"`
	Path           string `json:"path,omitempty" help:"For analyze_file and save_conversation"`
	Prompt         string `json:"prompt,omitempty" audit:"digest" help:"For open_conversation"`
	ConversationID string `json:"conversationId,omitempty" help:"For open_conversation"`

	Model    string    `json:"model,omitempty" help:"For switch_model, which sets that of relayed jobs"`
	Title    string    `json:"title,omitempty" audit:"digest" help:"For save_conversation"`
	Messages []message `json:"messages,omitempty" help:"For save_conversation"`

	Name    string            `json:"name,omitempty" help:"For update_mcp_config, as are those below: a server's name"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty" audit:"digest"`
	Env     map[string]string `json:"env,omitempty" audit:"digest"`
	Remove  bool              `json:"remove,omitempty"`
}

func executeFromCode(s *relay.Service) bridge.Tool {
	type input struct {
		Action     string           `json:"action" enum:"open_conversation,analyze_file,notify,ask,switch_model,save_conversation,update_mcp_config"` //nolint:lll // A tag cannot be split.
		Parameters actionParameters `json:"parameters,omitempty"`
	}
	return bridge.NewTool(bridge.Spec{
		Name:        "execute_from_code",
		Description: "Post an action to Claude Desktop, and get a triggerId.",
		Effect:      bridge.Adds,
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		p := in.Parameters
		action := relay.Action{
			Kind:           in.Action,
			Message:        p.Message,
			Question:       p.Question,
			Path:           p.Path,
			Prompt:         p.Prompt,
			ConversationID: p.ConversationID,
			Model:          p.Model,
			Conversation:   conversationOf(p.Path, p.Title, p.Messages),
			ConfigChange: relay.ConfigChange{
				Name: p.Name, Command: p.Command, Args: p.Args, Env: p.Env, Remove: p.Remove,
			},
		}
		return bridge.Record(s.Execute(ctx, action))
	})
}
