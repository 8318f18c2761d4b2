package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/memory"
)

type readGraphInput struct {
	Limit  int `json:"limit,omitempty" min:"0"`
	Offset int `json:"offset,omitempty" min:"0" max:"100000000"`
}

func readGraph(service *memory.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "read_graph",
		Description: "Read the whole graph, in pages. To look something up, use search_nodes.",
	}, func(ctx context.Context, in readGraphInput) (bridge.Reply, error) {
		return bridge.Record(service.ReadGraph(ctx, in.Limit, in.Offset))
	})
}
