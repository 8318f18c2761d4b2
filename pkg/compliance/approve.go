package compliance

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// approvalLifetime is long enough for a broken filing to be resumed. An approval that never lapsed would let closed
// tickets be reopened for ever.
const approvalLifetime = 24 * time.Hour

// An Approval is the person's consent to file one plan. Only its entry on the audit chain counts; its file is a record
// for the auditor.
type Approval struct {
	Version int    `json:"v"`
	PlanID  string `json:"planId"`
	// By is a name that the caller gave, and that the person was shown.
	By     string `json:"approvedBy"`
	Reason string `json:"reason,omitempty"`
	// Way says how the consent was given.
	Way     string    `json:"way"`
	Time    time.Time `json:"approvedAt"`
	Expires time.Time `json:"expires"`
}

// Approve asks the person whether a plan may be filed, and records their consent. It fails unless they agree.
func (r *Repo) Approve(ctx context.Context, planID, by, reason string) (Approval, error) {
	a := Approval{By: forDialog(by), Reason: forDialog(reason), Way: "asked of the person"}
	if a.By == "" {
		return a, errors.New("approvedBy must name the person who approves")
	}
	if r.policy.Approvals == "client" {
		a.Way = "APPROVALS=client"
	}
	plan, err := r.loadPlan(ctx, planID)
	if err != nil {
		return a, err
	}
	if err := r.approvals.Require(ctx, plan.request(a)); err != nil {
		return a, err
	}
	return r.recordApproval(plan, a)
}

// forDialog makes text from the model safe to show to the person: one short printable line, with secrets masked.
func forDialog(text string) string {
	const maxLength = 200
	oneLine := strings.Join(strings.Fields(text), " ")
	return reply.Clip(reply.Printable(redact.String(oneLine)), maxLength)
}

// request returns the question that the person is asked about the plan.
func (p *Plan) request(a Approval) approval.Request {
	lines := []string{
		"Repository: " + reply.Printable(p.Repository),
		"Plan: " + p.id,
		"Labels: " + p.LabelPolicy,
		"Recorded as approved by: " + a.By,
	}
	if a.Reason != "" {
		lines = append(lines, "Reason: "+a.Reason)
	}
	for _, t := range p.Tickets {
		lines = append(lines, "- "+t.Title.String())
	}
	closing := ""
	for _, t := range p.Closing {
		lines = append(lines, "- Close. "+t.Title.String())
		closing = fmt.Sprintf(", and close %d,", len(p.Closing))
	}
	duplicates := "skipped"
	if p.ReopenClosed {
		duplicates = "skipped, or reopened if it is closed"
	}
	const question = "File %s in %s? Whoever can read issues there will see these findings. One that exists is %s."
	return approval.Request{
		Kind:     "ticket plan",
		Subject:  strings.Join(lines, "\n"),
		Question: fmt.Sprintf(question, reply.Count(len(p.Tickets), "ticket")+closing, p.Destination, duplicates),
	}
}

// recordApproval dates an approval of the plan, writes its file, and puts it on the audit chain.
func (r *Repo) recordApproval(plan *Plan, a Approval) (Approval, error) {
	a.Version = formatVersion
	a.PlanID = plan.id
	a.Time = time.Now().UTC().Truncate(time.Second)
	a.Expires = a.Time.Add(approvalLifetime)
	record := files{"approvals/approved/" + plan.id + ".json": encode(a)}
	_, err := r.publish(stepApproved, event{RunID: plan.runID, PlanID: plan.id, Approval: &a}, record)
	return a, err
}

// checkApproved returns a refusal unless the audit chain holds an approval of the plan that has not lapsed.
func (r *Repo) checkApproved(planID string) error {
	approved, err := r.lastPlanEvent(planID, stepApproved)
	switch {
	case err != nil:
		return err
	case approved == nil:
		return policy.Refuse("the person has not approved this plan, and a file in approvals/approved proves " +
			"nothing; compliance_approve_ticket_plan asks them")
	case time.Now().After(approved.Approval.Expires):
		return policy.Refuse("the approval of this plan has lapsed; compliance_approve_ticket_plan asks for a new one")
	}
	return nil
}
