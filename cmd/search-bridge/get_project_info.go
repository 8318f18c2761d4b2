package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/symbols"
)

type getProjectInfoInput struct {
	Path string `json:"path,omitempty"`
}

func getProjectInfo(service *symbols.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "get_project_info",
		Description: "Call this before work on a project. Gives its instructions (AGENTS.md, CLAUDE.md), git status, " +
			"build and test commands, skills and map.",
	}, func(ctx context.Context, in getProjectInfoInput) (bridge.Reply, error) {
		return bridge.Text(service.ProjectInfo(ctx, in.Path))
	})
}
