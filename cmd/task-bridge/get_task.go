package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/tasks"
)

type getTaskInput struct {
	ID     bridge.ID `json:"id"`
	Offset int       `json:"offset,omitempty" help:"For earlier history" min:"0"`
}

func getTask(service *tasks.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "get_task",
		Description: "Get a task with its description, blockers, subtasks, history and job.",
	}, func(ctx context.Context, in getTaskInput) (bridge.Reply, error) {
		return bridge.Record(service.Get(ctx, string(in.ID), in.Offset))
	})
}
