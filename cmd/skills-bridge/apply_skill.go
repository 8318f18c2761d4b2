package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills"
)

type applySkillInput struct {
	SkillName string   `json:"skillName" help:"Its name or title"`
	Input     string   `json:"input,omitempty" help:"The task" audit:"digest"`
	Args      []string `json:"args,omitempty" help:"For a code skill" audit:"digest"`
}

func applySkill(library *skills.Library) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "apply_skill",
		Description: "Get a skill's instructions to follow, or run a code skill and get its result.",
		Effect:      bridge.Adds, OpenWorld: true,
	}, func(ctx context.Context, in applySkillInput) (bridge.Reply, error) {
		return bridge.Text(library.Apply(ctx, in.SkillName, in.Input, in.Args))
	})
}
