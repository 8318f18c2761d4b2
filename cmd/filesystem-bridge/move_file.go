package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

// transferInput is the input of move_file and of copy_file. It must have the same fields as files.Transfer.
type transferInput struct {
	Source      string `json:"source"`
	Destination string `json:"destination" help:"The whole new path"`
	Overwrite   bool   `json:"overwrite,omitempty"`
}

func moveFile(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "move_file",
		Description: "Move or rename a file or folder.",
		Effect:      bridge.Changes,
		WritesFiles: true,
	}, func(ctx context.Context, in transferInput) (bridge.Reply, error) {
		return bridge.Text(service.Move(ctx, files.Transfer(in)))
	})
}
