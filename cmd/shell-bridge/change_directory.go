package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell"
)

type changeDirectoryInput struct {
	Path string `json:"path"`
}

func changeDirectory(service *shell.Service) bridge.Tool {
	return bridge.NewTool(
		bridge.Spec{
			Name:        "change_directory",
			Description: "Set the folder in which later commands run, in every chat.",
			Effect:      bridge.Adds,
		},
		func(_ context.Context, in changeDirectoryInput) (bridge.Reply, error) {
			return bridge.Text(service.ChangeDirectory(in.Path))
		},
	)
}
