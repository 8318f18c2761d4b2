package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
)

type createDemoFixtureInput struct {
	OutputDir string `json:"outputDir" help:"A new or empty folder"`
}

func createDemoFixture(s *compliance.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "compliance_create_demo_fixture",
		Description: "Make a small repository with fake secrets and other faults, to try a scan on.",
		Effect:      bridge.Adds,
		WritesFiles: true,
	}, func(_ context.Context, in createDemoFixtureInput) (bridge.Reply, error) {
		return bridge.Record(s.MakeFixture(in.OutputDir))
	})
}
