package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

func executeFromCode(s *relay.Service) bridge.Tool {
	type input struct {
		Action     string `json:"action" enum:"open_conversation,analyze_file,notify,ask"`
		Parameters struct {
			Question       string `json:"question,omitempty" audit:"digest" help:"For ask and analyze_file"`
			Message        string `json:"message,omitempty" audit:"digest" help:"For notify"`
			Path           string `json:"path,omitempty" help:"For analyze_file"`
			Prompt         string `json:"prompt,omitempty" audit:"digest" help:"For open_conversation"`
			ConversationID string `json:"conversationId,omitempty" help:"For open_conversation"`
		} `json:"parameters,omitempty"`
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
		}
		return bridge.Record(s.Execute(ctx, action))
	})
}
