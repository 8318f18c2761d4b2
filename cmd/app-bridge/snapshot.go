package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/app"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
)

type snapshotInput struct {
	InWindow
	Offset int `json:"offset,omitempty" min:"0"`
}

func snapshot(s *app.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "app_snapshot",
		Description: "Read a window as an accessibility tree. Each [ref] is for app_interact.",
	}, func(ctx context.Context, in snapshotInput) (bridge.Reply, error) {
		return bridge.Text(s.Snapshot(ctx, in.WindowID, in.Offset))
	})
}
