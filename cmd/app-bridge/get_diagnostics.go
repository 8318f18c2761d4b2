package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/app"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
)

func getDiagnostics(s *app.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "app_get_diagnostics",
		Description: "Get memory, CPU, event-loop stalls with their causes, the slowest IPC channels and page timings.",
	}, func(ctx context.Context, _ struct{}) (bridge.Reply, error) { return bridge.Record(s.Diagnostics(ctx)) })
}
