package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/tasks"
)

type claimTaskInput struct {
	Assignee string    `json:"assignee"`
	Project  string    `json:"project,omitempty"`
	ID       bridge.ID `json:"id,omitempty"`
}

func claimTask(service *tasks.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "claim_task",
		Description: "Take the most urgent ready task, or the one named, and start it. " +
			"No two callers get the same one.",
		Effect: bridge.Adds,
	}, func(ctx context.Context, in claimTaskInput) (bridge.Reply, error) {
		return bridge.Record(service.Claim(ctx, bridge.ClientName(ctx), in.Assignee, in.Project, string(in.ID)))
	})
}
