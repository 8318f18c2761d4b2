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

// An approval outlasts one execution, so that a broken one can be resumed. It lapses, or closed tickets could be reopened for ever.
const approvalLife = 24 * time.Hour

// An Approval counts only as an entry of the audit chain. Its file is for the auditor.
type Approval struct {
	Version int    `json:"v"`
	PlanID  string `json:"planId"`
	// By is a name that the caller gave, and the person was shown.
	By      string    `json:"approvedBy"`
	Reason  string    `json:"reason,omitempty"`
	Way     string    `json:"way"`
	Time    time.Time `json:"approvedAt"`
	Expires time.Time `json:"expires"`
}

// Approve asks the person.
func (r *Repo) Approve(ctx context.Context, id, by, reason string) (Approval, error) {
	tidy := func(words string) string {
		return reply.Clip(reply.Printable(redact.String(strings.Join(strings.Fields(words), " "))), 200)
	}
	a := Approval{By: tidy(by), Reason: tidy(reason), Way: "asked of the person"}
	if a.By == "" {
		return a, errors.New("approvedBy must name the person who approves")
	} else if r.policy.Approvals == "client" {
		a.Way = "APPROVALS=client"
	}
	plan, err := r.loadPlan(ctx, id)
	if err == nil {
		err = r.approvals.Require(ctx, plan.request(a))
	}
	if err != nil {
		return a, err
	}
	return r.noteApproval(plan, a)
}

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
	duplicates := map[bool]string{false: "skipped", true: "skipped, or reopened if it is closed"}[p.ReopenClosed]
	return approval.Request{Kind: "ticket plan", Subject: strings.Join(lines, "\n"), Question: fmt.Sprintf(
		"File %s in %s? Whoever can read issues there will see these findings. One that exists is %s.",
		reply.Count(len(p.Tickets), "ticket"),
		p.Destination,
		duplicates,
	)}
}

func (r *Repo) noteApproval(plan *Plan, a Approval) (Approval, error) {
	a.Version, a.PlanID, a.Time = format, plan.id, time.Now().UTC().Truncate(time.Second)
	a.Expires = a.Time.Add(approvalLife)
	_, err := r.publish(
		stepApproved,
		event{RunID: plan.runID, PlanID: plan.id, Approval: &a},
		files{"approvals/approved/" + plan.id + ".json": encode(a)},
	)
	return a, err
}

// approvalOf gives a refusal if there is none that still holds.
func (r *Repo) approvalOf(id string) (*Approval, error) {
	e, err := r.planEvent(id, stepApproved)
	switch {
	case err != nil:
		return nil, err
	case e == nil:
		return nil, policy.Refuse(
			"the person has not approved this plan, and a file in approvals/approved proves nothing; compliance_approve_ticket_plan asks them",
		)
	case time.Now().After(e.Approval.Expires):
		return nil, policy.Refuse(
			"the approval of this plan has lapsed; compliance_approve_ticket_plan asks for a new one",
		)
	}
	return e.Approval, nil
}
