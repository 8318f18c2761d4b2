package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
)

type verifyAuditChainInput struct {
	LogPath string `json:"logPath,omitempty" help:"The folder of a copy; default Drawbridge's own"`
}

func verifyAuditChain(s *compliance.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "compliance_verify_audit_chain",
		Description: "Check the audit chain for tampering, and name the first broken line.",
	}, func(ctx context.Context, in verifyAuditChainInput) (bridge.Reply, error) {
		return bridge.Record(s.VerifyChain(ctx, in.LogPath))
	})
}
