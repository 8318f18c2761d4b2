package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/tasks"
)

type listTasksInput struct {
	Project   string `json:"project,omitempty"`
	Status    string `json:"status,omitempty"`
	Query     string `json:"query,omitempty" help:"Words in the title, description or notes" audit:"digest"`
	Label     string `json:"label,omitempty" audit:"digest"`
	Assignee  string `json:"assignee,omitempty"`
	DueBefore string `json:"dueBefore,omitempty" help:"A date, which is itself left out, or a time"`
	Ready     bool   `json:"ready,omitempty" help:"Only pending tasks that wait for nothing"`
	Limit     int    `json:"limit,omitempty" min:"0"`
	Offset    int    `json:"offset,omitempty" min:"0" max:"100000000"`
}

func listTasks(service *tasks.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "list_tasks",
		Description: "List or search tasks, most urgent first. idle is how long a claimed task has had no update.",
	}, func(ctx context.Context, in listTasksInput) (bridge.Reply, error) {
		return bridge.Record(service.List(ctx, tasks.Filter(in)))
	})
}
