package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/app"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
)

type invokeIPCInput struct {
	Channel string `json:"channel"`
	Args    []any  `json:"args,omitempty"`
	InWindow
	InTime
}

func invokeIPC(s *app.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "app_invoke_ipc",
		Description: "Call an IPC channel as a window would. " +
			"Its result is only what the handler claims; the app's own tools can check that.",
		Effect:    bridge.Changes,
		OpenWorld: true,
		Acts:      true,
	}, func(ctx context.Context, in invokeIPCInput) (bridge.Reply, error) {
		return bridge.Record(s.Invoke(ctx, in.Channel, in.Args, in.WindowID, in.limit()))
	})
}
