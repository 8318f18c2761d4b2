package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

func sendToClaudeCode(s *relay.Service) bridge.Tool {
	type input struct {
		Prompt    string `json:"prompt" audit:"digest"`
		Path      string `json:"path,omitempty" help:"The project's folder; default the first allowed one"`
		Model     string `json:"model,omitempty"`
		Continues string `json:"continues,omitempty" help:"The triggerId of an ended job to go on from"`
	}
	return bridge.NewTool(bridge.Spec{
		Name: "send_to_claude_code",
		Description: "Have Claude Code do a job in a folder, under the policies of both sides. " +
			"It returns a triggerId at once. The job sees nothing of this chat, and may ask you questions.",
		Effect:    bridge.Changes,
		OpenWorld: true,
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		job := relay.Job{Prompt: in.Prompt, Path: in.Path, Model: in.Model, Continues: in.Continues, MayAsk: true}
		return bridge.Record(s.Send(ctx, job))
	})
}
