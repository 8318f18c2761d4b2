package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

type getFileInfoInput struct {
	Path string `json:"path"`
}

func getFileInfo(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "get_file_info",
		Description: "Give a path's type, size, time and mode, and a text's lines and encoding.",
	}, func(ctx context.Context, in getFileInfoInput) (bridge.Reply, error) {
		return bridge.Record(service.Info(ctx, in.Path))
	})
}
