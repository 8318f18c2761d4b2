package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/app"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
)

type inspectIPCInput struct {
	Containing string `json:"containing,omitempty"`
}

func inspectIPC(s *app.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "app_inspect_ipc",
		Description: "List the main process's IPC channels, with their handlers and listeners.",
	}, func(ctx context.Context, in inspectIPCInput) (bridge.Reply, error) {
		return bridge.Record(s.Channels(ctx, in.Containing))
	})
}
