// Drawbridge-plugins is the MCP server through which the gateway offers the person's plugins.
package main

import (
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/plugins"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func main() {
	sandbox.Serve()
	bridge.Main(bridge.Bridge{
		Name:    "plugins",
		Program: catalog.PluginHost,
		Summary: "Offers other MCP servers and command templates, behind the fence and on the audit chain.",
		Tools:   tools,
		Verbs: []bridge.Verb{
			{Usage: "list", Summary: "Start each plugin, and show its tools or what is wrong", Define: defineList},
			{
				Usage:   "import [ENTRY...]",
				Summary: "Move a client's servers behind the fence",
				Changes: true,
				Define:  defineImport,
			},
			{
				Usage:   "restore [NAME...]",
				Summary: "Give imported servers their entries back",
				Changes: true,
				Run:     restore,
			},
		},
	})
}

// startTimeout is how long the first list of tools waits for a plugin. A slower one comes as a change of the list.
const startTimeout = 5 * time.Second

// tools starts the plugins. All their tools can change, so it returns no fixed one.
func tools(env bridge.Env) []bridge.Tool {
	host := plugins.Open(env, startTimeout)
	env.OnClose(host.Offer(env.Vary()))
	env.OnClose(host.Close)
	return nil
}
