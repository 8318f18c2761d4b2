package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
)

type approveTicketPlanInput struct {
	RepoInput
	PlanID     string `json:"planId"`
	ApprovedBy string `json:"approvedBy" help:"The person's name, for the record"`
	Reason     string `json:"reason,omitempty"`
}

func approveTicketPlan(s *compliance.Service) bridge.Tool {
	return repoTool(s, bridge.Spec{
		Name:        "compliance_approve_ticket_plan",
		Description: "Ask the person to approve a ticket plan. Only their own answer counts.",
		Effect:      bridge.Adds,
	}, func(ctx context.Context, repo *compliance.Repo, in approveTicketPlanInput) (compliance.Approval, error) {
		return repo.Approve(ctx, in.PlanID, in.ApprovedBy, in.Reason)
	})
}
