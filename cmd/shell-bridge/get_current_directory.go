package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell"
)

func getCurrentDirectory(service *shell.Service) bridge.Tool {
	return bridge.NewTool(
		bridge.Spec{
			Name:        "get_current_directory",
			Description: "Show where commands run, and the sandbox and limits in force.",
		},
		func(ctx context.Context, _ struct{}) (bridge.Reply, error) {
			return bridge.Record(service.Situation(ctx))
		},
	)
}
