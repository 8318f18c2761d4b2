package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
)

type createTicketsInput struct {
	RunInput
	Target         string `json:"target,omitempty" enum:"github,jira"`
	TargetRepo     string `json:"targetRepo,omitempty" help:"owner/name or a Jira project's key; default the git remote"` //nolint:lll // A tag cannot be split.
	MaxItems       int    `json:"maxItems,omitempty" help:"Default 20" min:"1" max:"100"`
	DryRun         *bool  `json:"dryRun,omitempty" help:"Default true"`
	ApprovedPlanID string `json:"approvedPlanId,omitempty"`
	ReopenClosed   *bool  `json:"reopenClosed,omitempty"`
	CloseFixed     *bool  `json:"closeFixed,omitempty" help:"Also close the tickets of fixed findings"`
	LabelPolicy    string `json:"labelPolicy,omitempty" enum:"require-existing,create-if-missing"`
}

func createTickets(s *compliance.Service) bridge.Tool {
	return repoTool(s, bridge.Spec{
		Name: "compliance_create_tickets",
		Description: "Plan a ticket for each of a scan's worst findings. " +
			"To file them, get the planId approved with compliance_approve_ticket_plan, " +
			"then call again with dryRun=false and approvedPlanId. A finding that has a ticket is skipped.",
		Effect:     bridge.Adds,
		Idempotent: true,
		OpenWorld:  true,
	}, func(ctx context.Context, repo *compliance.Repo, in createTicketsInput) (any, error) {
		request := compliance.TicketRequest{
			RunID:          in.RunID,
			DryRun:         in.DryRun,
			ApprovedPlanID: in.ApprovedPlanID,
			TicketOptions: compliance.TicketOptions{
				Target:       in.Target,
				Project:      in.TargetRepo,
				MaxItems:     in.MaxItems,
				ReopenClosed: in.ReopenClosed,
				CloseFixed:   in.CloseFixed,
				LabelPolicy:  in.LabelPolicy,
			},
		}
		return repo.CreateTickets(ctx, request, bridge.Progress(ctx))
	})
}
