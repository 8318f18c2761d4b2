package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/memory"
)

type deleteEntitiesInput struct {
	EntityNames []string `json:"entityNames" audit:"digest"`
}

func deleteEntities(service *memory.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "delete_entities",
		Description: "Delete entities with their relations. The person can restore any deletion.",
		Effect:      bridge.Changes,
		Idempotent:  true,
	}, func(ctx context.Context, in deleteEntitiesInput) (bridge.Reply, error) {
		return bridge.Record(service.DeleteEntities(ctx, bridge.ClientName(ctx), in.EntityNames))
	})
}
