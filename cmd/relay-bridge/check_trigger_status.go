package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

func checkTriggerStatus(s *relay.Service) bridge.Tool {
	type input struct {
		TriggerID string `json:"triggerId,omitempty" help:"Leave out to list the jobs, also those of other chats"`
		Wait      int    `json:"wait,omitempty" min:"0" help:"Milliseconds to wait, up to 33000"`
		Offset    int    `json:"offset,omitempty" min:"0" help:"The nextOffset of a long result or list"`
	}
	return bridge.NewTool(bridge.Spec{
		Name: "check_trigger_status",
		Description: "Get a trigger's status and result. A running job has its latest steps, and any question that " +
			"it waits for. An ended one has its diff, its cost, one changeId for undo_change, " +
			"and the sessionId that the person can give to `claude --resume` in its path.",
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		if in.TriggerID == "" {
			return bridge.Record(s.Jobs(ctx, in.Offset))
		}
		return bridge.Record(s.Status(ctx, in.TriggerID, milliseconds(in.Wait), in.Offset))
	})
}
