// Filesystem-bridge is an MCP server that reads and changes files in the allowed folders.
package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
)

func main() {
	bridge.Main(bridge.Bridge{
		Name:    "filesystem",
		Summary: "Reads and changes files in the allowed folders. Every change can be undone.",
		Tools:   tools,
	})
}

// tools settles any change that a killed process left unfinished, and returns the bridge's tools.
func tools(env bridge.Env) []bridge.Tool {
	store := undo.Open(env.Policy, env.Audit)
	if err := store.Recover(context.Background()); err != nil {
		env.Log.Error("an unfinished change could not be settled", "error", err)
	}
	service := files.New(env.Policy, store, reply.MaxSize)
	service.Documents().Tidy()
	env.OnClose(service.Documents().Close)
	env.Show(changesPage)
	return []bridge.Tool{
		readFile(service), readMultipleFiles(service), getFileInfo(service),
		globSearch(service), listDirectory(service),
		writeFile(service), editFile(service), editCells(service),
		createDirectory(service), moveFile(service), copyFile(service), deleteFile(service),
		listChanges(service), undoChange(service),
		listAllowedDirectories(env.Policy),
	}
}
