package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
)

type scanRepoInput struct {
	RepoInput
	IncludePaths []string `json:"includePaths,omitempty" help:"Paths or globs; default all" max:"100"`
	ExcludePaths []string `json:"excludePaths,omitempty" help:"Besides node_modules and dist" max:"100"`
	History      bool     `json:"history,omitempty" help:"Also look for secrets in git history"`
	Offline      bool     `json:"offline,omitempty" help:"Download no advisories"`
	SARIF        []string `json:"sarif,omitempty" help:"Files with other scanners' reports to take in" max:"20"`
	MaxMinutes   float64  `json:"maxMinutes,omitempty" help:"Default 10"`
}

func scanRepo(s *compliance.Service) bridge.Tool {
	return repoTool(s, bridge.Spec{
		Name: "compliance_scan_repo",
		Description: "Scan a repository for secrets, vulnerable dependencies and unsafe infrastructure, " +
			"and map the findings to SOC 2 controls. " +
			"If complete is false, something was not checked: never call that clean.",
		Effect:    bridge.Adds,
		OpenWorld: true,
	}, func(ctx context.Context, repo *compliance.Repo, in scanRepoInput) (compliance.Report, error) {
		reports, err := s.AllowedSARIF(in.SARIF)
		if err != nil {
			return compliance.Report{}, err
		}
		options := compliance.ScanOptions{
			Include: in.IncludePaths,
			Exclude: in.ExcludePaths,
			History: in.History,
			Offline: in.Offline,
			Minutes: in.MaxMinutes,
			Reports: reports,
		}
		return repo.Scan(ctx, options, bridge.Progress(ctx))
	})
}
