package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

func analyzeFile(s *relay.Service) bridge.Tool {
	type input struct {
		Path     string `json:"path"`
		Question string `json:"question,omitempty" audit:"digest"`
	}
	return bridge.NewTool(bridge.Spec{
		Name:        "analyze_file",
		Description: "Ask Claude Desktop about a file, in a new chat that the person sends.",
		Effect:      bridge.Adds,
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		action := relay.Action{Kind: relay.AnalyzeFile, Path: in.Path, Question: in.Question}
		return bridge.Record(s.Execute(ctx, action))
	})
}
