package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

func getClaudeCodeStatus(s *relay.Service) bridge.Tool {
	type input struct {
		Path string `json:"path,omitempty" help:"A folder to check that jobs may use"`
	}
	return bridge.NewTool(bridge.Spec{
		Name:        "get_claude_code_status",
		Description: "See whether Claude Code can take jobs, its version and the queues.",
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		return bridge.Record(s.Overview(ctx, in.Path))
	})
}
