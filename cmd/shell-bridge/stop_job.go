package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell"
)

type stopJobInput struct {
	JobID bridge.ID `json:"jobId"`
}

func stopJob(service *shell.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "stop_job", Description: "Stop a job and all that it started.",
		Effect: bridge.Changes, Idempotent: true, Stops: true,
	}, func(ctx context.Context, in stopJobInput) (bridge.Reply, error) {
		return bridge.Text(service.Stop(ctx, string(in.JobID)))
	})
}
