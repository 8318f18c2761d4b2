package compliance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// The exit codes of a run in CI, besides 0.
const (
	ExitFindings = 1
	ExitError    = 2
)

// CIOptions are the choices for a run in CI.
type CIOptions struct {
	Scan ScanOptions
	// FailOn is the least severity that fails the run. If it is empty, neither findings nor gaps fail it.
	FailOn string
	// Tickets, if set, has a plan made. The plan is filed only if its id is ApprovedPlanID, which the person gave.
	Tickets        *TicketOptions
	ApprovedPlanID string
}

// A Summary is the outcome of a run in CI, as ci/summary.json holds it.
type Summary struct {
	Version  int    `json:"v"`
	ExitCode int    `json:"exitCode"`
	Verdict  string `json:"verdict"`
	FailOn   string `json:"failOn,omitempty"`
	// Failing lists the worst findings that fail the run, and FailingCount counts all of them.
	Failing      []scanners.Finding `json:"failing,omitempty"`
	FailingCount int                `json:"failingCount"`
	Baseline     string             `json:"baseline,omitempty"`
	Export       Export             `json:"export,omitzero"`
	Plan         *Preview           `json:"ticketPlan,omitempty"`
	Report
}

// CI scans, exports the packet, and plans or files tickets if asked. It writes the summary after an error too, so that
// an earlier summary is never taken for this run's.
func (r *Repo) CI(ctx context.Context, options CIOptions) (Summary, error) {
	summary := Summary{Version: formatVersion, FailOn: normalize(options.FailOn)}
	options.Scan.ByThePerson = true
	if baseline := options.Scan.Baseline; baseline != nil {
		summary.Baseline, summary.FailOn = baseline.ID, cmp.Or(summary.FailOn, "info")
	}
	err := r.runCISteps(ctx, options, &summary)
	summary.ExitCode, summary.Verdict = summary.judge(err)
	_, writeErr := r.write(files{"ci/summary.json": encode(summary)})
	return summary, errors.Join(err, writeErr)
}

// judge returns the exit code and the verdict of a run whose steps ended with err.
func (s Summary) judge(err error) (exitCode int, verdict string) {
	switch {
	case err != nil:
		return ExitError, err.Error()
	case s.FailOn == "":
		return 0, "not judged, since there is no --fail-on"
	case s.FailingCount > 0 && s.Baseline != "":
		return ExitFindings, fmt.Sprintf(
			"%s of %s severity or worse",
			reply.Count(s.FailingCount, "new finding"),
			s.FailOn,
		)
	case s.FailingCount > 0:
		return ExitFindings, fmt.Sprintf("%s of %s severity or worse", reply.Count(s.FailingCount, "finding"), s.FailOn)
	case !s.Complete:
		return ExitError, "the scan is incomplete, so it cannot pass --fail-on"
	}
	return 0, "passed"
}

// pickFailing finds the findings that stand and are bad enough, and with a baseline are also new.
func (s *Summary) pickFailing(run *Run) {
	const maxListed = 100
	isNew := map[string]bool{}
	for _, id := range run.Changes.New {
		isNew[id] = true
	}
	failing := slices.DeleteFunc(slices.Clone(run.Standing()), func(f scanners.Finding) bool {
		return scanners.Rank(f.Severity) > scanners.Rank(s.FailOn) || (s.Baseline != "" && !isNew[f.ID])
	})
	s.Failing, s.FailingCount = firstN(failing, maxListed), len(failing)
}

// runCISteps runs the steps until one fails, and fills in the summary as it goes.
func (r *Repo) runCISteps(ctx context.Context, options CIOptions, summary *Summary) (err error) {
	if summary.FailOn != "" && scanners.Rank(summary.FailOn) < 0 {
		return fmt.Errorf("--fail-on takes %s, and not %q", strings.Join(scanners.Severities, ", "), options.FailOn)
	}
	summary.Report, err = r.Scan(ctx, options.Scan, nil)
	if err != nil {
		return err
	}
	run, err := r.Run(ctx, summary.RunID)
	if err != nil {
		return err
	}
	summary.pickFailing(run)
	if _, err := r.WritePacket(ctx, summary.RunID); err != nil {
		return err
	}
	summary.Export, err = r.Export(ctx, summary.RunID, true)
	if err != nil || options.Tickets == nil {
		return err
	}
	options.Tickets.wantedID = normalize(options.ApprovedPlanID)
	preview, err := r.PlanTickets(ctx, summary.RunID, *options.Tickets)
	if err != nil {
		return err
	}
	summary.Plan = &preview
	if options.ApprovedPlanID == "" {
		return nil
	}
	if preview.PlanID != normalize(options.ApprovedPlanID) {
		return fmt.Errorf("nothing was filed: the plan is now %s, which is not the approved one", preview.PlanID)
	}
	summary.Tickets, err = r.approveAndFile(ctx, preview.PlanID)
	return err
}

// approveAndFile records that the person approved a plan on the command line, and files it.
func (r *Repo) approveAndFile(ctx context.Context, planID string) (*Execution, error) {
	plan, err := r.loadPlan(ctx, planID)
	if err != nil {
		return nil, err
	}
	approval := Approval{By: cmp.Or(os.Getenv("GITHUB_ACTOR"), "the command line"), Way: "--approved-plan-id"}
	if _, err := r.recordApproval(plan, approval); err != nil {
		return nil, err
	}
	return r.FileTickets(ctx, plan.id, TicketOptions{}, nil)
}
