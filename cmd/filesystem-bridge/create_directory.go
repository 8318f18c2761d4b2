package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

type createDirectoryInput struct {
	Path string `json:"path"`
}

func createDirectory(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "create_directory",
		Description: "Make a folder and those above it.",
		Effect:      bridge.Adds,
		Idempotent:  true,
		WritesFiles: true,
	}, func(ctx context.Context, in createDirectoryInput) (bridge.Reply, error) {
		return bridge.Text(service.MakeFolder(ctx, in.Path))
	})
}
