package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

func switchModel(s *relay.Service) bridge.Tool {
	type input struct {
		Model     string `json:"model,omitempty" help:"Such as opus, sonnet, a full id, or default"`
		TriggerID string `json:"triggerId,omitempty" help:"Alone, to carry out Claude Code's request"`
	}
	return bridge.NewTool(bridge.Spec{
		Name:        relay.SwitchModel,
		Description: "Set the model of later Claude Code jobs, and not of this chat.",
		Effect:      bridge.Adds,
		Idempotent:  true,
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		return bridge.Text(relay.CallOrCarryOut(ctx, s, relay.SwitchModel, in.TriggerID, in.Model, s.SwitchModel))
	})
}
