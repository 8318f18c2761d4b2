package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

type deleteFileInput struct {
	Path      string `json:"path"`
	Recursive bool   `json:"recursive,omitempty" help:"Needed for a folder that is not empty"`
}

func deleteFile(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "delete_file",
		Description: "Delete a file or folder. undo_change brings it back.",
		Effect:      bridge.Changes,
		WritesFiles: true,
	}, func(ctx context.Context, in deleteFileInput) (bridge.Reply, error) {
		return bridge.Text(service.Delete(ctx, in.Path, in.Recursive))
	})
}
