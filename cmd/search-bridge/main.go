// Search-bridge is an MCP server that searches, analyses and refactors the files in the allowed folders.
package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/search"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
)

func main() {
	bridge.Main(bridge.Bridge{
		Name:    "search",
		Summary: "Searches the allowed folders by text and by symbol, and refactors across files.",
		Tools:   tools,
	})
}

func tools(env bridge.Env) []bridge.Tool {
	store := undo.Open(env.Policy, env.Audit)
	if err := store.Recover(context.Background()); err != nil {
		env.Log.Error("an unfinished change could not be settled", "error", err)
	}
	editor := files.New(env.Policy, store, bridge.MaxReply)
	searcher := search.New(env.Policy, editor, bridge.MaxReply)
	return []bridge.Tool{grepSearch(searcher), replaceInFiles(searcher)}
}
