package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/dashboard"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
)

var dashboardVerb = bridge.Verb{
	Usage:   "dashboard",
	Summary: "Serve the dashboard to your browser",
	Changes: true,
	Define: func(flags *bridge.Flags) bridge.Action {
		typed := repoPathFlag(flags)
		port := flags.Uint16("port", 0, "the port on 127.0.0.1; by default a free one")
		return func(env bridge.Env, _ []string) error {
			env, path, err := granting(env, *typed)
			if err != nil {
				return err
			}
			s := open(env)
			if _, err := s.Repo(path); err != nil {
				return err
			}
			call := bridge.Direct("compliance", "dashboard", env, steps(s))
			ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return dashboard.Serve(ctx, *port, dashboard.Backend{
				Board: func(ctx context.Context) ([]byte, error) { return boardOf(ctx, s, path) },
				Call: func(ctx context.Context, tool string, arguments map[string]any) (string, error) {
					arguments["repoPath"] = path
					return call(approval.WithClick(ctx), tool, arguments)
				},
				Announce: func(address string) {
					fmt.Printf(
						"Open this in your browser. It works once, and whoever opens it can approve tickets. Ctrl+C ends it.\n\n  %s\n",
						address,
					)
				},
			})
		}
	},
}
