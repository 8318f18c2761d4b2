package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

type runBackgroundInput struct {
	Command  string `json:"command"`
	Cwd      string `json:"cwd,omitempty"`
	TTY      bool   `json:"tty,omitempty" help:"Give it a terminal, for a REPL or a prompt"`
	Unfenced bool   `json:"unfenced,omitempty" help:"Outside the fence; the person is asked each time"`
	InShell
}

func runBackground(service *shell.Service, p *policy.Policy) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "run_background",
		Description: "Start a server, watcher or interactive program as a job, with no time limit.",
		Effect:      bridge.Changes,
		OpenWorld:   reachesNetwork(p),
	}, func(ctx context.Context, in runBackgroundInput) (bridge.Reply, error) {
		command := shell.Command{
			Line:         in.Command,
			Dir:          in.Cwd,
			TTY:          in.TTY,
			Unfenced:     in.Unfenced,
			InPowerShell: in.isPowerShell(),
		}
		return bridge.Text(service.Start(ctx, command))
	})
}
