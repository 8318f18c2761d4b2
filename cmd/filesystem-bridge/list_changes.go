package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/view"
)

const changesPerPage = 50

// changesPage is what a client that has MCP Apps shows for list_changes.
var changesPage = bridge.Page{
	URI:  "ui://changes",
	Name: "Changes",
	Get:  func(context.Context, string) (string, error) { return view.Page.HTML(nil), nil },
}

type listChangesInput struct {
	Path     string    `json:"path,omitempty" help:"Only for this file or folder"`
	ChangeID bridge.ID `json:"changeId,omitempty" help:"Show this change's diff"`
	Offset   int       `json:"offset,omitempty" min:"0"`
}

func listChanges(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "list_changes",
		Description: "List what tools and commands changed, with ids to undo.",
		App:         changesPage.URI,
	}, func(ctx context.Context, in listChangesInput) (bridge.Reply, error) {
		if in.ChangeID != "" {
			return bridge.Text(service.Diff(ctx, string(in.ChangeID), in.Path))
		}
		return bridge.Record(service.Changes(ctx, in.Path, files.Page{Offset: in.Offset, Limit: changesPerPage}))
	})
}
