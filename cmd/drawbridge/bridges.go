package main

import (
	"context"
	"os/exec"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
)

// plugins stands for the plugins' host wherever a bridge can be named.
const plugins = "plugins"

// meansPlugins reports whether a name that the person typed for a bridge stands for the plugins' host.
func meansPlugins(typed string) bool { return strings.EqualFold(strings.TrimSpace(typed), plugins) }

// startBridge starts a bridge with these arguments, and shakes hands with it. The caller must close the session.
func startBridge(ctx context.Context, program programs.Program, args []string) (*client.Session, error) {
	// Cancelling ctx must not kill it: on Ctrl-C the bridge stops by itself, and does not cut a change short.
	cmd := exec.CommandContext(context.WithoutCancel(ctx), program.Path, args...)
	return client.Start(ctx, cmd, "")
}
