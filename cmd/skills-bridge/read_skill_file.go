package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills"
)

type readSkillFileInput struct {
	SkillName string `json:"skillName"`
	Path      string `json:"path" help:"Inside its folder"`
	Offset    int    `json:"offset,omitempty" min:"0"`
}

func readSkillFile(library *skills.Library) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "read_skill_file",
		Description: "Read a file that comes with a skill.",
	}, func(ctx context.Context, in readSkillFileInput) (bridge.Reply, error) {
		return bridge.Text(library.ReadFile(ctx, in.SkillName, in.Path, in.Offset))
	})
}
