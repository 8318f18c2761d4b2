package main

import (
	"context"
	"net/url"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/dashboard"
)

const (
	// appURI is the dashboard as an MCP App, which fetches its own data.
	appURI = "ui://compliance/dashboard"
	// pageURI, followed by a path, is the dashboard with that repository's data in it.
	pageURI = "compliance://dashboard?repoPath="
)

type openDashboardOutput struct {
	ResourceURI string `json:"resourceUri"`
	RepoPath    string `json:"repoPath"`
	InBrowser   string `json:"inBrowser"`
}

func openDashboard(s *compliance.Service) bridge.Tool {
	return repoTool(s, bridge.Spec{
		Name:        "compliance_open_dashboard",
		Description: "Show the person a dashboard of a repository's findings, controls and steps.",
		App:         appURI,
	}, func(_ context.Context, repo *compliance.Repo, _ RepoInput) (openDashboardOutput, error) {
		return openDashboardOutput{
			ResourceURI: pageURI + strings.ReplaceAll(url.QueryEscape(repo.Path()), "+", "%20"),
			RepoPath:    repo.Path(),
			InBrowser:   "If no page shows, the person can run `drawbridge compliance dashboard` in the repository.",
		}, nil
	})
}

// pages returns the dashboard's two resources.
func pages(s *compliance.Service) []bridge.Page {
	return []bridge.Page{
		{
			URI:  appURI,
			Name: "Compliance dashboard",
			Get:  func(context.Context, string) (string, error) { return dashboard.Page.HTML(nil), nil },
		},
		{
			URI:  pageURI + "{+repoPath}",
			Name: "A repository's compliance dashboard",
			Get: func(ctx context.Context, path string) (string, error) {
				board, err := s.BoardJSON(ctx, path)
				return dashboard.Page.HTML(board), err
			},
		},
	}
}
