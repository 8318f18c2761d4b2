package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

type readMultipleFilesInput struct {
	Paths []string `json:"paths" min:"1" max:"100"`
}

func readMultipleFiles(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "read_multiple_files",
		Description: "Read up to 100 files, which share one page.",
	}, func(ctx context.Context, in readMultipleFilesInput) (bridge.Reply, error) {
		return bridge.Text(service.ReadMany(ctx, in.Paths))
	})
}
