package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

type undoChangeInput struct {
	ChangeID bridge.ID `json:"changeId,omitempty" help:"By default the latest not yet undone, from any chat"`
	Path     string    `json:"path,omitempty" help:"Only this file or folder of it"`
}

func undoChange(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "undo_change",
		Description: "Undo a tool's or a command's change. Refuses if a file has changed since. " +
			"To redo, undo the undo.",
		Effect:      bridge.Changes,
		WritesFiles: true,
	}, func(ctx context.Context, in undoChangeInput) (bridge.Reply, error) {
		return bridge.Text(service.Undo(ctx, string(in.ChangeID), in.Path))
	})
}
