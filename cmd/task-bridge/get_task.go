package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/tasks"
)

type idInput struct {
	ID bridge.ID `json:"id"`
}

func getTask(service *tasks.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{Name: "get_task", Description: "Get a task with its description, blockers, subtasks, history and job."},
		func(_ context.Context, in idInput) (bridge.Reply, error) {
			return bridge.Record(service.Get(string(in.ID)))
		})
}
