package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/memory"
)

type addObservationsInput struct {
	Observations []memory.Addition `json:"observations"`
}

func addObservations(service *memory.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "add_observations",
		Description: "Add facts to existing entities. Saving a fact again confirms it, and it then ranks higher.",
		Effect:      bridge.Adds,
	}, func(ctx context.Context, in addObservationsInput) (bridge.Reply, error) {
		return bridge.Record(service.AddObservations(ctx, bridge.ClientName(ctx), in.Observations))
	})
}
