// Memory-bridge is an MCP server that keeps a knowledge graph, with the tools of the official memory server.
package main

import (
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/memory"
)

func main() {
	bridge.Main(bridge.Bridge{
		Name:    "memory",
		Summary: "Remembers across chats and clients, in a knowledge graph that is searched in plain words.",
		Tools:   tools,
		Verbs:   verbs,
	})
}

// open returns the memory service, which is closed when the bridge ends.
func open(env bridge.Env) *memory.Service {
	service := memory.Open(env.Policy.Settings)
	env.OnClose(service.Close)
	return service
}

func tools(env bridge.Env) []bridge.Tool {
	service := open(env)
	return []bridge.Tool{
		createEntities(service), createRelations(service), addObservations(service),
		deleteEntities(service), deleteObservations(service), deleteRelations(service),
		readGraph(service), searchNodes(service), openNodes(service),
	}
}
