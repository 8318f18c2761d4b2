package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/symbols"
)

type renameSymbolInput struct {
	Path    string `json:"path" help:"A file that declares or uses it"`
	Symbol  string `json:"symbol"`
	NewName string `json:"newName"`
	Line    int    `json:"line,omitempty" help:"Where it is in the file, if its name is not unique" min:"0"`
	DryRun  *bool  `json:"dryRun,omitempty" help:"True by default"`
}

func renameSymbol(service *symbols.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "rename_symbol",
		Description: "Rename a symbol across its project through a language server, as one change for undo_change. " +
			"Shows a diff first.",
		Effect:      bridge.Changes,
		WritesFiles: true,
	}, func(ctx context.Context, in renameSymbolInput) (bridge.Reply, error) {
		question := symbols.Question{Path: in.Path, Symbol: in.Symbol, Line: in.Line}
		dryRun := in.DryRun == nil || *in.DryRun
		return bridge.Text(service.Rename(ctx, question, in.NewName, dryRun))
	})
}
