package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

const changesPerPage = 50

type listChangesInput struct {
	Path     string    `json:"path,omitempty" help:"Only for this file or folder"`
	ChangeID bridge.ID `json:"changeId,omitempty" help:"Show this change's diff"`
	Offset   int       `json:"offset,omitempty" min:"0"`
}

func listChanges(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "list_changes",
		Description: "List what tools and commands have changed, with ids for undo_change.",
	}, func(ctx context.Context, in listChangesInput) (bridge.Reply, error) {
		if in.ChangeID != "" {
			return bridge.Text(service.Diff(ctx, string(in.ChangeID), in.Path))
		}
		return bridge.Record(service.Changes(ctx, in.Path, files.Page{Offset: in.Offset, Limit: changesPerPage}))
	})
}
