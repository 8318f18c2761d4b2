package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/memory"
)

type openNodesInput struct {
	Names   []string `json:"names" audit:"digest" max:"1000"`
	History bool     `json:"history,omitempty" help:"Also when and by whom each observation was saved, and superseded ones"` //nolint:lll // A tag cannot be split.
	Offset  int      `json:"offset,omitempty" min:"0" max:"100000000"`
}

func openNodes(service *memory.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "open_nodes",
		Description: "Get entities by name, with all their observations and relations.",
	}, func(ctx context.Context, in openNodesInput) (bridge.Reply, error) {
		return bridge.Record(service.OpenNodes(ctx, in.Names, in.History, in.Offset))
	})
}
