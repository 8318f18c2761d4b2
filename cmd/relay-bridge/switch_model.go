package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

func switchModel(s *relay.Service) bridge.Tool {
	type input struct {
		Model string `json:"model" help:"Such as opus, sonnet, a full id, or default"`
	}
	return bridge.NewTool(bridge.Spec{
		Name:        "switch_model",
		Description: "Set the model of later Claude Code jobs, and not of this chat.",
		Effect:      bridge.Adds,
		Idempotent:  true,
	}, func(_ context.Context, in input) (bridge.Reply, error) {
		return bridge.Text(s.SwitchModel(in.Model))
	})
}
