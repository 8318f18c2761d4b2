package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/memory"
)

type deleteObservationsInput struct {
	Deletions []memory.Removal `json:"deletions"`
}

func deleteObservations(service *memory.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "delete_observations",
		Description: "Delete observations, given their exact text.",
		Effect:      bridge.Changes,
		Idempotent:  true,
	}, func(ctx context.Context, in deleteObservationsInput) (bridge.Reply, error) {
		return bridge.Record(service.DeleteObservations(ctx, bridge.ClientName(ctx), in.Deletions))
	})
}
