package main

import (
	"context"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell"
)

type readJobInput struct {
	JobID   bridge.ID `json:"jobId"`
	Offset  *int64    `json:"offset,omitempty" help:"Read a page from this byte instead; -N is the last N"`
	WaitFor string    `json:"waitFor,omitempty" help:"Regex to wait for, 30 s by default"`
	Wait    int64     `json:"wait,omitempty" help:"Milliseconds to wait for that, or for the end" min:"0" max:"31536000000"` //nolint:lll // A tag cannot be split.
}

func readJob(service *shell.Service) bridge.Tool {
	return bridge.NewTool(
		bridge.Spec{Name: "read_job", Description: "Get a job's output since the last read, and its state."},
		func(ctx context.Context, in readJobInput) (bridge.Reply, error) {
			wait := time.Duration(in.Wait) * time.Millisecond
			reading := shell.Reading{Offset: in.Offset, WaitFor: in.WaitFor, Wait: wait}
			return bridge.Text(service.Read(ctx, string(in.JobID), reading))
		},
	)
}
