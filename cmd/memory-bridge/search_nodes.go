package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/memory"
)

type searchNodesInput struct {
	Query  string `json:"query" audit:"digest"`
	Limit  int    `json:"limit,omitempty" min:"0"`
	Offset int    `json:"offset,omitempty" min:"0" max:"100000000"`
}

func searchNodes(service *memory.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "search_nodes",
		Description: "Search memory with a question or keywords. " +
			"Gives the best entities first, with only the observations that match.",
	}, func(ctx context.Context, in searchNodesInput) (bridge.Reply, error) {
		return bridge.Record(service.Search(ctx, in.Query, in.Limit, in.Offset))
	})
}
