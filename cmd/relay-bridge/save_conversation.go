package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

func saveConversation(s *relay.Service) bridge.Tool {
	type input struct {
		Path     string `json:"path" help:"Ending in .md or .json"`
		Title    string `json:"title,omitempty" audit:"digest"`
		Messages []struct {
			Role string `json:"role"`
			Text string `json:"text" audit:"digest"`
		} `json:"messages" min:"1"`
	}
	return bridge.NewTool(bridge.Spec{
		Name:        "save_conversation",
		Description: "Write a conversation to a file, as Markdown or JSON.",
		Effect:      bridge.Changes,
		WritesFiles: true,
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		turns := make([]relay.Turn, len(in.Messages))
		for i, message := range in.Messages {
			turns[i] = relay.Turn(message)
		}
		return bridge.Text(s.SaveConversation(ctx, in.Path, in.Title, turns))
	})
}
