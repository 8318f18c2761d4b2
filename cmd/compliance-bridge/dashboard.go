package main

import (
	"context"
	"fmt"
	"maps"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/dashboard"
	"github.com/drawbridge-mcp/drawbridge/pkg/web"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
)

var dashboardVerb = bridge.Verb{
	Usage:   "dashboard",
	Summary: "Serve the dashboard to your browser",
	Changes: true,
	Define: func(flags *bridge.Flags) bridge.Action {
		repoPath := repoPathFlag(flags)
		port := flags.Uint16("port", 0, "the port on 127.0.0.1; by default a free one")
		return func(env bridge.Env, _ []string) error { return serveDashboard(env, *repoPath, *port) }
	},
}

// serveDashboard serves the dashboard of the repository that the person typed, until they interrupt it. The page can
// reach only that repository, and a click on it counts as the person's approval.
func serveDashboard(env bridge.Env, typedPath string, port uint16) error {
	env, path, err := allowOnly(env, typedPath)
	if err != nil {
		return err
	}
	s := open(env)
	repo, err := s.Repo(path)
	if err != nil {
		return err
	}
	call := bridge.Direct("compliance", "dashboard", env, stepTools(s))
	ctx, stop := untilInterrupted()
	defer stop()
	advice := "Open this in your browser. It works once, and whoever opens it can approve tickets. Ctrl+C ends it."
	site := &web.Site{Announce: func(address string) {
		fmt.Printf("%s\n\n  %s\n\n", advice, address)
		advice = "That address has been used. To open the dashboard again:"
	}}
	dashboard.Backend{
		Board: func(ctx context.Context) ([]byte, error) { return s.BoardJSON(ctx, path) },
		Call: func(ctx context.Context, tool string, given map[string]any) (string, error) {
			arguments := map[string]any{}
			maps.Copy(arguments, given)
			arguments["repoPath"] = path
			return call(approval.WithClick(ctx), tool, arguments)
		},
		Download: repo.ReadExport,
	}.AddTo(site)
	return site.Serve(ctx, port)
}
