package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/app"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
)

type snapshotInput struct {
	InWindow
	Offset     int    `json:"offset,omitempty" min:"0"`
	Containing string `json:"containing,omitempty" help:"Show only the lines with this text, and those around them"`
	WaitFor    string `json:"waitFor,omitempty" help:"First wait until this text is shown"`
	Gone       bool   `json:"gone,omitempty" help:"Wait until it is no longer shown"`
	InTime
}

func snapshot(s *app.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "app_snapshot",
		Description: "Read a window and its frames as an accessibility tree. Each [ref] is for app_interact.",
	}, func(ctx context.Context, in snapshotInput) (bridge.Reply, error) {
		return bridge.Text(s.Snapshot(ctx, in.WindowID, app.SnapshotQuery{
			Offset:     in.Offset,
			Containing: in.Containing,
			WaitFor:    in.WaitFor,
			Gone:       in.Gone,
			Timeout:    in.limit(),
		}))
	})
}
