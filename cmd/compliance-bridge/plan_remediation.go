package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
)

type planRemediationInput struct {
	RunInput
	MaxItems int `json:"maxItems,omitempty" min:"1"`
	Offset   int `json:"offset,omitempty" min:"0"`
}

func planRemediation(s *compliance.Service) bridge.Tool {
	return repoTool(s, bridge.Spec{
		Name:        "compliance_plan_remediation",
		Description: "Group a scan's findings by the fix that closes them, in order of risk and effort, with steps.",
	}, func(ctx context.Context, repo *compliance.Repo, in planRemediationInput) (compliance.Remediation, error) {
		return repo.Remediate(ctx, in.RunID, in.MaxItems, in.Offset)
	})
}
