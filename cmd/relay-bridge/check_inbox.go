package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

func checkInbox(s *relay.Service) bridge.Tool {
	type input struct {
		Wait int `json:"wait,omitempty" min:"0" help:"Milliseconds to wait, up to 33000"`
	}
	return bridge.NewTool(bridge.Spec{
		Name:        "check_inbox",
		Description: "Read what the other Claude has sent. A question is listed until reply_to_trigger answers it.",
		Effect:      bridge.Adds,
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		return bridge.Record(s.Inbox(ctx, milliseconds(in.Wait)))
	})
}
