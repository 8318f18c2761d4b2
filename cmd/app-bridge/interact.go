package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/app"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
)

type interactInput struct {
	Action string   `json:"action" enum:"click,double_click,type,select,press,hover,drag,scroll,upload,navigate,dialog"`
	Ref    string   `json:"ref,omitempty" help:"From app_snapshot"`
	Text   *string  `json:"text,omitempty" help:"Replaces any control's value, or answers a prompt" audit:"digest"`
	Labels []string `json:"labels,omitempty" help:"All the options to select"`
	Key    string   `json:"key,omitempty" help:"Such as Enter or Control+a; or what a click holds, such as Shift"`
	To     string   `json:"to,omitempty" help:"The ref to drag to"`
	DeltaX int      `json:"deltaX,omitempty" help:"Pixels to scroll right"`
	DeltaY int      `json:"deltaY,omitempty" help:"Pixels to scroll down"`
	Paths  []string `json:"paths,omitempty" help:"Files to upload"`
	URL    string   `json:"url,omitempty"`
	Accept *bool    `json:"accept,omitempty" help:"For a dialog"`
	InWindow
}

func interact(s *app.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "app_interact",
		Description: "Act in a window as a person would. It fails if a control does not take its value. " +
			"The reply has any dialog, new window, download, file chooser, error or failed request that followed.",
		Effect:    bridge.Changes,
		OpenWorld: true,
		Acts:      true,
	}, func(ctx context.Context, in interactInput) (bridge.Reply, error) {
		return bridge.Text(s.Interact(ctx, app.Act{
			Choice: app.Choice{ID: in.WindowID, Ref: in.Ref},
			Action: in.Action,
			Key:    in.Key,
			URL:    in.URL,
			Text:   in.Text,
			Accept: in.Accept,
			Labels: in.Labels,
			Paths:  in.Paths,
			To:     in.To,
			Right:  in.DeltaX,
			Down:   in.DeltaY,
		}))
	})
}
