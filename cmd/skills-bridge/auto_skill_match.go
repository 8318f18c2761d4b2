package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills"
)

type autoSkillMatchInput struct {
	Request string `json:"request"`
}

func autoSkillMatch(library *skills.Library) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "auto_skill_match",
		Description: "Before a software task, get the playbook that best fits the request, or learn that none does.",
	}, func(ctx context.Context, in autoSkillMatchInput) (bridge.Reply, error) {
		return bridge.Text(library.Match(ctx, in.Request))
	})
}
