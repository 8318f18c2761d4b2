package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

func requestProjectInfo(s *relay.Service) bridge.Tool {
	type input struct {
		Path string `json:"path,omitempty"`
	}
	return bridge.NewTool(bridge.Spec{
		Name:        "request_project_info",
		Description: "Get a project's instructions, git status, commands and layout. It runs no model.",
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		return bridge.Text(s.ProjectInfo(ctx, in.Path))
	})
}
