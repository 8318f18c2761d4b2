package compliance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// The exit codes of a run in CI, besides 0.
const (
	ExitFindings = 1
	ExitError    = 2
)

// CIOptions are the choices for a run in CI. With no FailOn, neither findings nor gaps fail it.
type CIOptions struct {
	Scan   ScanOptions
	FailOn string
	// Tickets, if set, has a plan made. It is filed only if its id is ApprovedPlanID, which the person gave.
	Tickets        *TicketOptions
	ApprovedPlanID string
}

// A Summary is ci/summary.json.
type Summary struct {
	Version  int      `json:"v"`
	ExitCode int      `json:"exitCode"`
	Verdict  string   `json:"verdict"`
	FailOn   string   `json:"failOn,omitempty"`
	Export   Export   `json:"export,omitzero"`
	Plan     *Preview `json:"ticketPlan,omitempty"`
	Report
}

// CI scans and exports. It writes the summary after an error too, so that an earlier one is never taken for this run's.
func (r *Repo) CI(ctx context.Context, o CIOptions) (Summary, error) {
	s := Summary{Version: format, FailOn: strings.ToLower(strings.TrimSpace(o.FailOn)), Verdict: "passed"}
	err := r.ci(ctx, o, &s)
	switch {
	case err != nil:
		s.ExitCode, s.Verdict = ExitError, err.Error()
	case s.FailOn == "":
		s.Verdict = "not judged, since there is no --fail-on"
	case s.AtLeast(s.FailOn) > 0:
		s.ExitCode, s.Verdict = ExitFindings, fmt.Sprintf(
			"%s of %s severity or worse",
			reply.Count(s.AtLeast(s.FailOn), "finding"),
			s.FailOn,
		)
	case !s.Complete:
		s.ExitCode, s.Verdict = ExitError, "the scan is incomplete, so it cannot pass --fail-on"
	}
	_, unwritten := r.write(files{"ci/summary.json": encode(s)})
	return s, errors.Join(err, unwritten)
}

func (r *Repo) ci(ctx context.Context, o CIOptions, s *Summary) (err error) {
	if s.FailOn != "" && scanners.Rank(s.FailOn) < 0 {
		return fmt.Errorf("--fail-on takes %s, and not %q", strings.Join(scanners.Severities, ", "), o.FailOn)
	}
	if s.Report, err = r.Scan(ctx, o.Scan, nil); err != nil {
		return err
	}
	if _, err = r.WritePacket(ctx, s.RunID); err == nil {
		s.Export, err = r.Export(ctx, s.RunID, true)
	}
	if err != nil || o.Tickets == nil {
		return err
	}
	preview, err := r.PlanTickets(ctx, s.RunID, *o.Tickets)
	if err != nil {
		return err
	} else if s.Plan = &preview; o.ApprovedPlanID == "" {
		return nil
	} else if preview.PlanID != tidyID(o.ApprovedPlanID) {
		return fmt.Errorf("nothing was filed: the plan is now %s, which is not the approved one", preview.PlanID)
	}
	plan, err := r.loadPlan(ctx, preview.PlanID)
	if err == nil {
		_, err = r.noteApproval(
			plan,
			Approval{By: cmp.Or(os.Getenv("GITHUB_ACTOR"), "the command line"), Way: "--approved-plan-id"},
		)
	}
	if err == nil {
		s.Tickets, err = r.FileTickets(ctx, plan.id, TicketOptions{}, nil)
	}
	return err
}
