package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func listAllowedDirectories(p *policy.Policy) bridge.Tool {
	description := "Show the folders that may be used, the policy in force, and how the person changes it."
	if p.WritesNothing() {
		description += " Writing is off, so the tools that write are not listed; " + p.HowToAllow("", true) + "."
	}
	return bridge.NewTool(bridge.Spec{Name: "list_allowed_directories", Description: description},
		func(context.Context, struct{}) (bridge.Reply, error) { return bridge.Record(p.Summary(), nil) })
}
