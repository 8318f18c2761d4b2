package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell"
)

type writeJobInput struct {
	JobID bridge.ID `json:"jobId"`
	Input string    `json:"input" help:"Sent as is; end a line with \\n" audit:"digest"`
	Close bool      `json:"close,omitempty" help:"Then end its input"`
}

func writeJob(service *shell.Service) bridge.Tool {
	return bridge.NewTool(
		bridge.Spec{
			Name:        "write_job",
			Description: "Send text to a job's stdin. read_job gives the answer.",
			Effect:      bridge.Changes,
		},
		func(ctx context.Context, in writeJobInput) (bridge.Reply, error) {
			return bridge.Text(service.Write(ctx, string(in.JobID), in.Input, in.Close))
		},
	)
}
