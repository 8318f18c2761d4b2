package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

func copyFile(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "copy_file",
		Description: "Copy a file or folder.",
		Effect:      bridge.Changes,
		WritesFiles: true,
	}, func(ctx context.Context, in transferInput) (bridge.Reply, error) {
		progress := bridge.Progress(ctx)
		onProgress := func(bytes int64) { progress(bytes, "bytes copied") }
		return bridge.Text(service.Copy(ctx, files.Transfer(in), onProgress))
	})
}
