package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/app"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
)

type interactInput struct {
	Action string  `json:"action" enum:"click,type,press,hover,navigate,dialog"`
	Ref    string  `json:"ref,omitempty" help:"From app_snapshot"`
	Text   *string `json:"text,omitempty" help:"Replaces a field's text, picks a list's option, or answers a prompt" audit:"digest"` //nolint:lll // A tag cannot be split.
	Key    string  `json:"key,omitempty" help:"Such as Enter or Control+a"`
	URL    string  `json:"url,omitempty"`
	Accept *bool   `json:"accept,omitempty" help:"For a dialog"`
	InWindow
}

func interact(s *app.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "app_interact",
		Description: "Act in a window as a person would. The reply has any dialog, " +
			"error or failed request that followed.",
		Effect:    bridge.Changes,
		OpenWorld: true,
		Acts:      true,
	}, func(ctx context.Context, in interactInput) (bridge.Reply, error) {
		choice := app.Choice{ID: in.WindowID, Ref: in.Ref}
		act := app.Act{Choice: choice, Action: in.Action, Key: in.Key, URL: in.URL, Text: in.Text, Accept: in.Accept}
		return bridge.Text(s.Interact(ctx, act))
	})
}
