package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/memory"
)

type createEntitiesInput struct {
	Entities []memory.Entity `json:"entities"`
}

func createEntities(service *memory.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "create_entities",
		Description: "Remember people, projects or other things, with one fact in each observation. " +
			"One that exists gains the new observations.",
		Effect: bridge.Adds,
	}, func(ctx context.Context, in createEntitiesInput) (bridge.Reply, error) {
		return bridge.Record(service.CreateEntities(ctx, bridge.ClientName(ctx), in.Entities))
	})
}
