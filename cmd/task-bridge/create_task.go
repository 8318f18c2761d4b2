package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/tasks"
)

type createTaskInput struct {
	Title       string       `json:"title" audit:"digest"`
	Description *string      `json:"description,omitempty" audit:"digest"`
	Project     *string      `json:"project,omitempty"`
	Priority    *bridge.ID   `json:"priority,omitempty" help:"critical, high, medium (default), low or backlog"`
	Parent      *bridge.ID   `json:"parent,omitempty" help:"Makes it a subtask"`
	DependsOn   *[]bridge.ID `json:"dependsOn,omitempty" help:"Tasks that must be done first"`
	Labels      *[]string    `json:"labels,omitempty" audit:"digest"`
	Assignee    *string      `json:"assignee,omitempty"`
	Due         *string      `json:"due,omitempty" help:"ISO date or time"`
}

func createTask(service *tasks.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "create_task",
		Description: "Add a task. Tasks outlast this chat, and other clients see them.",
		Effect:      bridge.Adds,
	}, func(ctx context.Context, in createTaskInput) (bridge.Reply, error) {
		return bridge.Record(service.Create(ctx, bridge.ClientName(ctx), tasks.Fields{
			Title:       &in.Title,
			Description: in.Description,
			Project:     in.Project,
			Priority:    (*string)(in.Priority),
			Parent:      (*string)(in.Parent),
			DependsOn:   idStrings(in.DependsOn),
			Labels:      in.Labels,
			Assignee:    in.Assignee,
			Due:         in.Due,
		}))
	})
}

// idStrings returns a list of ids as strings, or nil for a list that was not given.
func idStrings(ids *[]bridge.ID) *[]string {
	if ids == nil {
		return nil
	}
	all := make([]string, len(*ids))
	for i, id := range *ids {
		all[i] = string(id)
	}
	return &all
}
