package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/app"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
)

func listWindows(s *app.Service) bridge.Tool {
	return bridge.NewTool(
		bridge.Spec{Name: "app_list_windows", Description: "List the running app's windows, or the browser's tabs."},
		func(ctx context.Context, _ struct{}) (bridge.Reply, error) { return bridge.Record(s.Windows(ctx)) },
	)
}
