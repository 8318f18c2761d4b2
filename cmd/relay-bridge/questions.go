package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

// questions returns the four tools that differ only in the context that they gather.
func questions(s *relay.Service) []bridge.Tool {
	return []bridge.Tool{
		question(s, relay.AnalyzeCodebase, "Ask Claude Desktop about a codebase. It gets the repo map and key files."),
		question(s, relay.CodeReview,
			"Ask Claude Desktop for a review. It gets the diff against base, or else the uncommitted changes."),
		question(s, relay.DebugWithBrowser, "Ask Claude Desktop about a failing page. "+
			"It gets the console errors and failed requests at url, and the code."),
		question(s, relay.AnalyzePerformance,
			"Ask Claude Desktop what is slow. It gets the code, and the timings of the page at url."),
	}
}

// question returns the tool for one kind of question, which is also its name.
func question(s *relay.Service, kind, description string) bridge.Tool {
	type input struct {
		Path     string `json:"path" help:"A folder or a file"`
		Question string `json:"question,omitempty" audit:"digest"`
		Base     string `json:"base,omitempty" help:"A git ref to diff against"`
		URL      string `json:"url,omitempty" help:"A page to load"`
	}
	return bridge.NewTool(bridge.Spec{
		Name:        kind,
		Description: description + " Returns a triggerId.",
		Effect:      bridge.Adds,
		OpenWorld:   true,
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		q := relay.Question{Kind: kind, Path: in.Path, Question: in.Question, Base: in.Base, URL: in.URL}
		return bridge.Record(s.Ask(ctx, q))
	})
}
