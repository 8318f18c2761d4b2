// Search-bridge is an MCP server that searches, analyses and refactors the files in the allowed folders.
package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/symbols"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func main() {
	sandbox.Serve()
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
	editor := files.New(env.Policy, store, reply.MaxSize)
	editor.Documents().Tidy()
	env.OnClose(editor.Documents().Close)
	searcher := search.New(env.Policy, editor)
	env.OnClose(searcher.Close)
	servers := lsp.NewPool(env.Policy, env.Audit)
	env.OnClose(servers.Close)
	analyst := symbols.New(env.Policy, editor, searcher, servers)
	return []bridge.Tool{
		getProjectInfo(analyst), grepSearch(searcher), codeAnalysis(analyst),
		replaceInFiles(searcher), renameSymbol(analyst),
	}
}
