package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell"
)

func listJobs(service *shell.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{Name: "list_jobs", Description: "List running and recent jobs."},
		func(context.Context, struct{}) (bridge.Reply, error) { return bridge.Record(service.List(), nil) })
}
