package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

func openConversation(s *relay.Service) bridge.Tool {
	type input struct {
		ConversationID string `json:"conversationId,omitempty" help:"An existing chat's UUID"`
		Prompt         string `json:"prompt,omitempty" audit:"digest"`
	}
	return bridge.NewTool(bridge.Spec{
		Name:        "open_conversation",
		Description: "Open a chat in Claude Desktop, with a prompt filled in for the person to send.",
		Effect:      bridge.Adds,
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		action := relay.Action{Kind: relay.OpenConversation, ConversationID: in.ConversationID, Prompt: in.Prompt}
		return bridge.Record(s.Execute(ctx, action))
	})
}
