package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell"
)

func listJobs(service *shell.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{Name: "list_jobs", Description: "List running and recent jobs."},
		func(ctx context.Context, _ struct{}) (bridge.Reply, error) {
			return bridge.Record(service.List(ctx), nil)
		})
}
