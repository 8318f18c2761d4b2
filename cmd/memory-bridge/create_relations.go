package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/memory"
)

type createRelationsInput struct {
	Relations []memory.Relation `json:"relations"`
}

func createRelations(service *memory.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "create_relations",
		Description: "Link entities by name. Use the active voice, as in works_at.",
		Effect:      bridge.Adds,
	}, func(ctx context.Context, in createRelationsInput) (bridge.Reply, error) {
		return bridge.Record(service.CreateRelations(ctx, bridge.ClientName(ctx), in.Relations))
	})
}
