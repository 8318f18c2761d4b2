// Task-bridge is an MCP server that keeps tasks, which every client and the terminal share.
package main

import (
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/tasks"
)

func main() {
	bridge.Main(bridge.Bridge{
		Name:    "task",
		Summary: "Keeps tasks, with their dependencies and history, for every client on this machine.",
		Tools:   tools,
		Verbs:   verbs,
	})
}

// open returns the task service, which is closed when the bridge ends.
func open(env bridge.Env) *tasks.Service {
	service := tasks.Open(env.Policy)
	env.OnClose(service.Close)
	return service
}

func tools(env bridge.Env) []bridge.Tool {
	service := open(env)
	return []bridge.Tool{
		createTask(service),
		updateTask(service),
		listTasks(service),
		getTask(service),
		claimTask(service),
		deleteTask(service),
	}
}
