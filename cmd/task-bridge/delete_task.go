package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/tasks"
)

type deleteTaskInput struct {
	ID bridge.ID `json:"id"`
}

func deleteTask(service *tasks.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "delete_task",
		Description: "Delete a task; its subtasks stay. The person can restore it.",
		Effect:      bridge.Changes,
	}, func(ctx context.Context, in deleteTaskInput) (bridge.Reply, error) {
		return bridge.Record(service.Delete(ctx, bridge.ClientName(ctx), string(in.ID)))
	})
}
