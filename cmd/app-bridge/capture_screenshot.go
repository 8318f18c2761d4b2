package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/app"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
)

type captureScreenshotInput struct {
	InWindow
	Rect *tab.Rect `json:"rect,omitempty" help:"CSS pixels within the view"`
}

func captureScreenshot(s *app.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "app_capture_screenshot",
		Description: "Take a picture of a window, or a part of it. For text, app_snapshot is cheaper.",
	}, func(ctx context.Context, in captureScreenshotInput) (bridge.Reply, error) {
		shot, err := s.Screenshot(ctx, in.WindowID, in.Rect)
		return bridge.Reply{
			Text:   shot.Description,
			Images: []bridge.Image{{Data: shot.Data, MIMEType: shot.MIMEType}},
		}, err
	})
}
