package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

func updateMCPConfig(s *relay.Service) bridge.Tool {
	type input struct {
		Name      string            `json:"name,omitempty" help:"The server's"`
		Command   string            `json:"command,omitempty"`
		Args      []string          `json:"args,omitempty" help:"These replace its arguments"`
		Env       map[string]string `json:"env,omitempty" audit:"digest" help:"These are added to its variables"`
		Remove    bool              `json:"remove,omitempty"`
		TriggerID string            `json:"triggerId,omitempty" help:"Alone, to carry out Claude Code's request"`
	}
	return bridge.NewTool(bridge.Spec{
		Name: relay.UpdateConfig,
		Description: "Add, change or remove a server in Claude Desktop's config. " +
			"The person must approve the diff each time.",
		Effect: bridge.Changes,
		Acts:   true,
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		change := relay.ConfigChange{Name: in.Name, Command: in.Command, Args: in.Args, Env: in.Env, Remove: in.Remove}
		return bridge.Text(relay.CallOrCarryOut(ctx, s, relay.UpdateConfig, in.TriggerID, change, s.UpdateConfig))
	})
}
