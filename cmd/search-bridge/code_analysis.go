package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/symbols"
)

type codeAnalysisInput struct {
	Action string `json:"action" enum:"map,outline,definition,references,diagnostics"`
	Path   string `json:"path,omitempty" help:"File or folder"`
	Symbol string `json:"symbol,omitempty" help:"Such as Open or Server.Close"`
	Line   int    `json:"line,omitempty" help:"Where the symbol is in the file, if its name is not unique" min:"0"`
	Limit  int    `json:"limit,omitempty" help:"Most results; for map, characters" min:"0"`
	Offset int    `json:"offset,omitempty" min:"0" max:"2000000000"`
}

func codeAnalysis(service *symbols.Service) bridge.Tool {
	actions := map[string]func(context.Context, symbols.Question) (string, error){
		"map":         service.Map,
		"outline":     service.Outline,
		"definition":  service.Definition,
		"references":  service.References,
		"diagnostics": service.Diagnostics,
	}
	return bridge.NewTool(bridge.Spec{
		Name: "code_analysis",
		Description: "Understand code by symbol, through a language server where one is installed. " +
			"map: a folder's layout and most used symbols. outline: a file's declarations. " +
			"definition (with its body) and references: of a symbol. diagnostics: errors and warnings.",
	}, func(ctx context.Context, in codeAnalysisInput) (bridge.Reply, error) {
		question := symbols.Question{
			Path:   in.Path,
			Symbol: in.Symbol,
			Line:   in.Line,
			Offset: in.Offset,
			Limit:  in.Limit,
		}
		return bridge.Text(actions[in.Action](ctx, question))
	})
}
