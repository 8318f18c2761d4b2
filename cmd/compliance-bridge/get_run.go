package main

import (
	"context"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
)

type getRunInput struct {
	RunInput
	Wait     int    `json:"wait,omitempty" help:"Milliseconds to wait for it to end" min:"0"`
	Severity string `json:"severity,omitempty" help:"The least" enum:"critical,high,medium,low,info"`
	Limit    int    `json:"limit,omitempty" min:"1"`
	Offset   int    `json:"offset,omitempty" min:"0"`
}

func getRun(s *compliance.Service) bridge.Tool {
	return repoTool(s, bridge.Spec{
		Name:        "compliance_get_run",
		Description: "Get a scan's state and its findings, worst first, in pages, and the state of its tickets.",
	}, func(ctx context.Context, repo *compliance.Repo, in getRunInput) (compliance.Report, error) {
		const maxWaitMilliseconds = 60_000
		wait := time.Duration(min(in.Wait, maxWaitMilliseconds)) * time.Millisecond
		page := compliance.Page{Severity: in.Severity, Limit: in.Limit, Offset: in.Offset}
		return repo.Get(ctx, in.RunID, wait, page, bridge.Progress(ctx))
	})
}
