// Shell-bridge is an MCP server that runs commands, fenced into the allowed folders.
package main

import (
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell"
)

func main() {
	shell.Serve()
	session := shell.NewSession()
	bridge.Main(bridge.Bridge{
		Name:    "shell",
		Summary: "Runs commands, fenced by the kernel into the allowed folders.",
		Tools:   func(env bridge.Env) []bridge.Tool { return tools(env, session) },
	})
}

// tools returns the tools under one policy. The session lasts when the policy changes.
func tools(env bridge.Env, session *shell.Session) []bridge.Tool {
	service := shell.New(session, env.Policy, env.Audit)
	service.Prepare()
	env.KeepWhile(service.HasJobs)
	env.OnNarrow(service.Revoke)
	env.OnClose(service.Close)
	return []bridge.Tool{
		runCommand(service, env.Policy), runBackground(service, env.Policy),
		readJob(service), writeJob(service), stopJob(service), listJobs(service),
		getCurrentDirectory(service), changeDirectory(service),
	}
}
