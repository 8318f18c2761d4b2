// Shell-bridge is an MCP server that runs commands, fenced into the allowed folders.
package main

import (
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell"
)

func main() {
	shell.Serve()
	bridge.Main(bridge.Bridge{
		Name:    "shell",
		Summary: "Runs commands, fenced by the kernel into the allowed folders.",
		Tools:   tools,
	})
}

func tools(env bridge.Env) []bridge.Tool {
	service := shell.New(env.Policy, env.Audit, bridge.MaxReply)
	service.Prepare()
	env.OnExit(service.Close)
	return []bridge.Tool{
		runCommand(service, env.Policy), runBackground(service, env.Policy),
		readJob(service), writeJob(service), stopJob(service), listJobs(service),
		getCurrentDirectory(service), changeDirectory(service),
	}
}
