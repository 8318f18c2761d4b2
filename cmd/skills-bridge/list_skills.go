package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills"
)

type listSkillsInput struct {
	Category string `json:"category,omitempty"`
	Offset   int    `json:"offset,omitempty" min:"0"`
}

func listSkills(library *skills.Library) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "list_skills",
		Description: "List the skills by name, in pages.",
	}, func(_ context.Context, in listSkillsInput) (bridge.Reply, error) {
		return bridge.Record(library.List(in.Category, in.Offset), nil)
	})
}
