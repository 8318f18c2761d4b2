package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/tasks"
)

type updateTaskInput struct {
	ID          bridge.ID    `json:"id"`
	Status      *string      `json:"status,omitempty" help:"pending, in_progress, completed, failed or cancelled"`
	Progress    *int         `json:"progress,omitempty" help:"Percent" min:"0" max:"100"`
	Note        string       `json:"note,omitempty" help:"Added to its history" audit:"digest"`
	JobID       *bridge.ID   `json:"jobId,omitempty" help:"A shell job to follow"`
	Title       *string      `json:"title,omitempty" audit:"digest"`
	Description *string      `json:"description,omitempty" audit:"digest"`
	Project     *string      `json:"project,omitempty"`
	Priority    *bridge.ID   `json:"priority,omitempty"`
	Parent      *bridge.ID   `json:"parent,omitempty"`
	DependsOn   *[]bridge.ID `json:"dependsOn,omitempty"`
	Labels      *[]string    `json:"labels,omitempty" audit:"digest"`
	Assignee    *string      `json:"assignee,omitempty"`
	Due         *string      `json:"due,omitempty"`
}

func updateTask(service *tasks.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "update_task",
		Description: "Change a task. A list replaces the old one, and an empty value clears a field. " +
			"Completing a task reports what it unblocked.",
		Effect: bridge.Changes,
	}, func(ctx context.Context, in updateTaskInput) (bridge.Reply, error) {
		return bridge.Record(service.Update(ctx, bridge.ClientName(ctx), string(in.ID), tasks.Fields{
			Title:       in.Title,
			Description: in.Description,
			Project:     in.Project,
			Priority:    (*string)(in.Priority),
			Parent:      (*string)(in.Parent),
			DependsOn:   idStrings(in.DependsOn),
			Labels:      in.Labels,
			Assignee:    in.Assignee,
			Due:         in.Due,
			Status:      in.Status,
			Progress:    in.Progress,
			Note:        in.Note,
			JobID:       (*string)(in.JobID),
		}))
	})
}
