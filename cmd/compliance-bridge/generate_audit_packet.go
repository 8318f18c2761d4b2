package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
)

func generateAuditPacket(s *compliance.Service) bridge.Tool {
	return repoTool(s, bridge.Spec{
		Name: "compliance_generate_audit_packet",
		Description: "Write a folder for an auditor from a scan: " +
			"summary, findings, control coverage, SARIF and evidence.",
		Effect:     bridge.Adds,
		Idempotent: true,
	}, func(ctx context.Context, repo *compliance.Repo, in RunInput) (compliance.Packet, error) {
		return repo.WritePacket(ctx, in.RunID)
	})
}
