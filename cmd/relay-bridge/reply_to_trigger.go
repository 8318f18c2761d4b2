package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

func replyToTrigger(s *relay.Service) bridge.Tool {
	type input struct {
		TriggerID string `json:"triggerId"`
		Result    string `json:"result,omitempty" audit:"digest"`
	}
	return bridge.NewTool(bridge.Spec{
		Name:        "reply_to_trigger",
		Description: "Answer a message from the other Claude.",
		Effect:      bridge.Adds,
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		return bridge.Record(s.Reply(ctx, in.TriggerID, in.Result))
	})
}
