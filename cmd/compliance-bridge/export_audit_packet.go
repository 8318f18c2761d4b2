package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
)

type exportInput struct {
	RunInput
	IncludeEvidence *bool `json:"includeEvidence,omitempty" help:"Default true"`
}

func exportAuditPacket(s *compliance.Service) bridge.Tool {
	return repoTool(s, bridge.Spec{
		Name:        "compliance_export_audit_packet",
		Description: "Make a scan's audit packet as a ZIP, with its SHA-256 on the audit chain.",
		Effect:      bridge.Adds,
		Idempotent:  true,
	}, func(ctx context.Context, repo *compliance.Repo, in exportInput) (compliance.Export, error) {
		return repo.Export(ctx, in.RunID, in.IncludeEvidence == nil || *in.IncludeEvidence)
	})
}
