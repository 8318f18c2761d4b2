package main

import (
	"context"
	"runtime"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

type runCommandInput struct {
	Command  string `json:"command"`
	Cwd      string `json:"cwd,omitempty" help:"Folder for this call only"`
	Timeout  int64  `json:"timeout,omitempty" help:"Milliseconds until it is killed" min:"1" max:"31536000000"`
	Stdin    string `json:"stdin,omitempty" audit:"digest"`
	Tail     int    `json:"tail,omitempty" help:"Show only the last N lines" min:"0"`
	Unfenced bool   `json:"unfenced,omitempty" help:"Outside the fence; the person is asked each time"`
	InShell
}

// InShell is the part of a tool's input that says whose line it is.
type InShell struct {
	Shell string `json:"shell,omitempty" enum:"bash,powershell"`
}

func (in InShell) isPowerShell() bool { return in.Shell == "powershell" }

func runCommand(service *shell.Service, p *policy.Policy) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "run_command",
		Description: "Run a line of bash; gives stdout and stderr, then the exit code. " +
			"After 40 s it goes on as a job. A cd or variable ends with its line. " + describeLimits(service, p),
		Effect:    bridge.Changes,
		OpenWorld: reachesNetwork(p),
	}, func(ctx context.Context, in runCommandInput) (bridge.Reply, error) {
		timeout := time.Duration(in.Timeout) * time.Millisecond
		command := shell.Command{
			Line:         in.Command,
			Dir:          in.Cwd,
			Timeout:      timeout,
			Stdin:        in.Stdin,
			Tail:         in.Tail,
			Unfenced:     in.Unfenced,
			InPowerShell: in.isPowerShell(),
		}
		return bridge.Text(service.Run(ctx, command))
	})
}

// reachesNetwork reports whether commands can use the network, as they always can without a fence.
func reachesNetwork(p *policy.Policy) bool {
	return p.Network || p.AsksForHosts || p.Sandbox == "off" || runtime.GOOS == "windows"
}

// describeLimits returns the end of the description, which tells the model what it would otherwise learn by failing.
func describeLimits(service *shell.Service, p *policy.Policy) string {
	switch {
	case runtime.GOOS == "windows" && service.HasBash():
		return "This is Git's bash on Windows, where `cmd //c` works. undo_change takes its changes back."
	case runtime.GOOS == "windows":
		return "This is Windows with bash syntax: Unix programs such as ls and grep are absent, " +
			"so prefer shell=powershell. undo_change takes its changes back."
	case p.Sandbox == "off":
		return "undo_change takes its changes back."
	}
	limits := "Only the allowed folders and $TMPDIR can be used"
	if p.AsksForHosts {
		limits += "; the person is asked about new hosts and git pushes"
	} else if !p.Network {
		limits += ", with no network"
	}
	if p.WritesNothing() {
		return limits + "; the folders are read-only."
	}
	return limits + ". undo_change takes its changes back."
}
