package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

func checkTriggerStatus(s *relay.Service) bridge.Tool {
	type input struct {
		TriggerID string `json:"triggerId"`
		Wait      int    `json:"wait,omitempty" min:"0" help:"Milliseconds to wait, up to 33000"`
		Offset    int    `json:"offset,omitempty" min:"0" help:"The nextOffset of a long result"`
	}
	return bridge.NewTool(bridge.Spec{
		Name: "check_trigger_status",
		Description: "Get a trigger's status and progress, and once it has ended its result, " +
			"the files changed and the cost.",
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		return bridge.Record(s.Status(ctx, in.TriggerID, milliseconds(in.Wait), in.Offset))
	})
}
