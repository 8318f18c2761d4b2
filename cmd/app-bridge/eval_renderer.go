package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/app"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
)

type evalRendererInput struct {
	Expression string `json:"expression"`
	InWindow
	InTime
}

func evalRenderer(s *app.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "app_eval_renderer",
		Description: "Evaluate JavaScript in a window, as its console would, and await the result.",
		Effect:      bridge.Changes,
		OpenWorld:   true,
		Acts:        true,
	}, func(ctx context.Context, in evalRendererInput) (bridge.Reply, error) {
		return bridge.Record(s.Evaluate(ctx, in.WindowID, in.Expression, in.limit()))
	})
}
