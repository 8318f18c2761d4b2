package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

func cancelTrigger(s *relay.Service) bridge.Tool {
	type input struct {
		TriggerID string `json:"triggerId"`
		Result    string `json:"result,omitempty" audit:"digest" help:"A reason, for the other side"`
		Undo      bool   `json:"undo,omitempty" help:"Take back all that the job changed, also if it has ended"`
	}
	return bridge.NewTool(bridge.Spec{
		Name:        "cancel_trigger",
		Description: "Withdraw a waiting trigger, or stop a running job. Without undo, what it has changed stays.",
		Effect:      bridge.Changes,
		Idempotent:  true,
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		if in.Undo {
			return bridge.Record(s.CancelAndUndo(ctx, in.TriggerID, in.Result))
		}
		return bridge.Record(s.Cancel(ctx, in.TriggerID, in.Result))
	})
}
