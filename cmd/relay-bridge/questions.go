package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

// questions are the four tools that differ only in the context that they gather.
func questions(s *relay.Service) (all []bridge.Tool) {
	type input struct {
		Path     string `json:"path" help:"A folder or a file"`
		Question string `json:"question,omitempty" audit:"digest"`
		Base     string `json:"base,omitempty" help:"A git ref to diff against"`
		URL      string `json:"url,omitempty" help:"A page to load"`
	}
	for name, description := range map[string]string{
		relay.AnalyzeCodebase:    "Ask Claude Desktop about a codebase. It gets the repo map and key files.",
		relay.CodeReview:         "Ask Claude Desktop for a review. It gets the diff against base, or else the uncommitted changes.",
		relay.DebugWithBrowser:   "Ask Claude Desktop about a failing page. It gets the console errors and failed requests at url, and the code.",
		relay.AnalyzePerformance: "Ask Claude Desktop what is slow. It gets the code, and the timings of the page at url.",
	} {
		spec := bridge.Spec{
			Name:        name,
			Description: description + " Returns a triggerId.",
			Effect:      bridge.Adds,
			OpenWorld:   true,
		}
		all = append(all, bridge.NewTool(spec, func(ctx context.Context, in input) (bridge.Reply, error) {
			return bridge.Record(
				s.Ask(
					ctx,
					relay.Question{Kind: name, Path: in.Path, Question: in.Question, Base: in.Base, URL: in.URL},
				),
			)
		}))
	}
	return all
}
