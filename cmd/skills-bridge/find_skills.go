package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills"
)

type findSkillsInput struct {
	Query string `json:"query" help:"The task, in a sentence"`
	Limit int    `json:"limit,omitempty" min:"0"`
}

func findSkills(library *skills.Library) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "find_skills",
		Description: "Search the skills, best first.",
	}, func(_ context.Context, in findSkillsInput) (bridge.Reply, error) {
		return bridge.Record(library.Find(in.Query, in.Limit))
	})
}
