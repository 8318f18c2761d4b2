package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

type listDirectoryInput struct {
	Path           string `json:"path"`
	Depth          int    `json:"depth,omitempty" help:"Levels to show; 1 by default" min:"0"`
	IncludeIgnored bool   `json:"includeIgnored,omitempty"`
	Offset         int    `json:"offset,omitempty" min:"0"`
}

func listDirectory(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "list_directory",
		Description: "List a folder, with sizes and dates. Honours .gitignore.",
	}, func(ctx context.Context, in listDirectoryInput) (bridge.Reply, error) {
		listing := files.Listing{Path: in.Path, Depth: in.Depth, Offset: in.Offset, IncludeIgnored: in.IncludeIgnored}
		return bridge.Text(service.List(ctx, listing))
	})
}
