package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

func updateMCPConfig(s *relay.Service) bridge.Tool {
	type input struct {
		Name    string            `json:"name"`
		Command string            `json:"command,omitempty"`
		Args    []string          `json:"args,omitempty" help:"These replace its arguments"`
		Env     map[string]string `json:"env,omitempty" audit:"digest" help:"These are added to its variables"`
		Remove  bool              `json:"remove,omitempty"`
	}
	return bridge.NewTool(bridge.Spec{
		Name: "update_mcp_config",
		Description: "Add, change or remove a server in Claude Desktop's config. " +
			"The person must approve the diff each time.",
		Effect: bridge.Changes,
		Acts:   true,
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		return bridge.Text(s.UpdateConfig(ctx, relay.ConfigChange(in)))
	})
}
