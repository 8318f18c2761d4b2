package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/memory"
)

type deleteRelationsInput struct {
	Relations []memory.Relation `json:"relations"`
}

func deleteRelations(service *memory.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "delete_relations",
		Description: "Delete relations.",
		Effect:      bridge.Changes,
		Idempotent:  true,
	}, func(ctx context.Context, in deleteRelationsInput) (bridge.Reply, error) {
		return bridge.Record(service.DeleteRelations(ctx, bridge.ClientName(ctx), in.Relations))
	})
}
