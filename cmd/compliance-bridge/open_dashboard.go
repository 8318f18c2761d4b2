package main

import (
	"context"
	"net/url"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/dashboard"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
)

const appURI, pageURI = "ui://compliance/dashboard", "compliance://dashboard?repoPath="

type opened struct {
	ResourceURI string `json:"resourceUri"`
	RepoPath    string `json:"repoPath"`
	InBrowser   string `json:"inBrowser"`
}

func openDashboard(s *compliance.Service) bridge.Tool {
	return repoTool(s, bridge.Spec{
		Name:        "compliance_open_dashboard",
		Description: "Show the person a dashboard of a repository's findings, controls and steps.",
		App:         appURI,
	}, func(_ context.Context, repo *compliance.Repo, _ RepoInput) (opened, error) {
		return opened{
			pageURI + strings.ReplaceAll(url.QueryEscape(repo.Path()), "+", "%20"), repo.Path(),
			"If no page shows, the person can run `drawbridge compliance dashboard` in the repository.",
		}, nil
	})
}

func pages(s *compliance.Service) []bridge.Page {
	return []bridge.Page{
		{
			URI:  appURI,
			Name: "Compliance dashboard",
			Get:  func(context.Context, string) (string, error) { return dashboard.Page(nil), nil },
		},
		{
			URI:  pageURI + "{+repoPath}",
			Name: "A repository's compliance dashboard",
			Get: func(ctx context.Context, path string) (string, error) {
				board, err := boardOf(ctx, s, path)
				return dashboard.Page(board), err
			},
		},
	}
}

func boardOf(ctx context.Context, s *compliance.Service, path string) ([]byte, error) {
	repo, err := s.Repo(path)
	if err != nil {
		return nil, err
	}
	board, err := repo.Board(ctx)
	if err != nil {
		return nil, err
	}
	return board.JSON()
}
