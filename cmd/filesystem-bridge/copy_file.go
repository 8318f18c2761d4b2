package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

// copyFileInput must have the same fields as files.Transfer.
type copyFileInput struct {
	Source      string `json:"source"`
	Destination string `json:"destination" help:"The whole new path"`
	Overwrite   bool   `json:"overwrite,omitempty"`
}

func copyFile(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "copy_file",
		Description: "Copy a file or folder.",
		Effect:      bridge.Changes,
		WritesFiles: true,
	}, func(ctx context.Context, in copyFileInput) (bridge.Reply, error) {
		progress := bridge.Progress(ctx)
		onProgress := func(bytes int64) { progress(bytes, "bytes copied") }
		return bridge.Text(service.Copy(ctx, files.Transfer(in), onProgress))
	})
}
