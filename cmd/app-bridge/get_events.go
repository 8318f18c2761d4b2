package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/app"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
)

type getEventsInput struct {
	After      *int   `json:"after,omitempty" help:"The next of an earlier reply" min:"0"`
	WindowID   int    `json:"windowId,omitempty"`
	Kind       string `json:"kind,omitempty" enum:"console,exception,failed_request,slow_request,dialog,request"`
	ErrorsOnly bool   `json:"errorsOnly,omitempty" help:"With warnings"`
	Limit      int    `json:"limit,omitempty" min:"1"`
	Request    int    `json:"request,omitempty" help:"The seq of a request, to get its headers and bodies" min:"1"`
}

func getEvents(s *app.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "app_get_events",
		Description: "Get the latest console messages, exceptions, and failed or slow requests, " +
			"of all windows and the main process. The kind request lists all of one window's requests.",
	}, func(ctx context.Context, in getEventsInput) (bridge.Reply, error) {
		if in.Request != 0 {
			return bridge.Record(s.Request(ctx, in.WindowID, int64(in.Request)))
		}
		filter := app.EventFilter{
			After:        in.After,
			Window:       in.WindowID,
			Limit:        in.Limit,
			Kind:         in.Kind,
			OnlyProblems: in.ErrorsOnly,
		}
		return bridge.Record(s.Events(ctx, filter))
	})
}
