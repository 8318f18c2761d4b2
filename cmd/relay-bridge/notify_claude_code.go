package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

func notifyClaudeCode(s *relay.Service) bridge.Tool {
	type input struct {
		Message string `json:"message" audit:"digest"`
	}
	return bridge.NewTool(bridge.Spec{
		Name:        "notify_claude_code",
		Description: "Leave a message for the person's interactive Claude Code.",
		Effect:      bridge.Adds,
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		return bridge.Record(s.NotifyCode(ctx, in.Message))
	})
}
