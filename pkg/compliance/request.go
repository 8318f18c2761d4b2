package compliance

import (
	"context"
	"errors"
)

// A TicketRequest is a call of compliance_create_tickets, which either plans tickets or files an approved plan.
type TicketRequest struct {
	TicketOptions
	// RunID names the run to plan for. Empty means the latest.
	RunID string
	// DryRun is nil if the caller did not say, which counts as true.
	DryRun         *bool
	ApprovedPlanID string
}

// CreateTickets returns a Preview for a dry run, and an *Execution for a filing. A filing needs both DryRun set to
// false and the id of an approved plan, so that none happens by accident.
func (r *Repo) CreateTickets(ctx context.Context, request TicketRequest, progress Progress) (any, error) {
	switch {
	case request.DryRun == nil && request.ApprovedPlanID != "":
		return nil, errors.New("nothing was filed: approvedPlanId goes with dryRun=false")
	case request.DryRun == nil || *request.DryRun:
		return r.PlanTickets(ctx, request.RunID, request.TicketOptions)
	case request.ApprovedPlanID == "":
		return nil, errors.New("nothing was filed: make a dry run, " +
			"get its planId approved with compliance_approve_ticket_plan, and give that as approvedPlanId")
	}
	return r.FileTickets(ctx, request.ApprovedPlanID, request.TicketOptions, progress)
}
