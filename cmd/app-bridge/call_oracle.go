package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/app"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
)

type callOracleInput struct {
	Name      string         `json:"name,omitempty"`
	Arguments map[string]any `json:"arguments,omitempty"`
}

// callOracle is for the clients that never read the list of tools again, and so miss an app that starts after them.
func callOracle(s *app.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "app_call_oracle",
		Description: "Call one of the app's own tools, which check what really happened. With no name, list them.",
		Effect:      bridge.Changes,
	}, func(ctx context.Context, in callOracleInput) (bridge.Reply, error) {
		if in.Name == "" {
			return bridge.Record(s.Oracles(ctx))
		}
		return bridge.Record(s.AskByName(ctx, in.Name, in.Arguments))
	})
}
