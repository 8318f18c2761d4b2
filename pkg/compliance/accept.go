package compliance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
)

// Accept records that the person accepts the risk of a finding in the latest run, from the next scan on. The start of
// its id is enough. Only a command of the person's may call it.
func (r *Repo) Accept(ctx context.Context, id string, a scanners.Acceptance) (scanners.Finding, error) {
	a.Owner, a.Reason, a.Until, a.Time = forDialog(
		a.Owner,
	), forDialog(
		a.Reason,
	), strings.TrimSpace(
		a.Until,
	), time.Now().UTC()
	if a.Owner == "" || a.Reason == "" {
		return scanners.Finding{}, errors.New("an accepted risk needs --owner and --reason")
	}
	if _, err := time.Parse(time.DateOnly, a.Until); err != nil || !a.Holds(a.Time) {
		return scanners.Finding{}, errors.New(
			"--until takes a day that has not passed, with the year first, as in 2030-06-30",
		)
	}
	run, err := r.Run(ctx, "")
	if err != nil {
		return scanners.Finding{}, err
	}
	id = normalize(id)
	named := slices.DeleteFunc(
		slices.Clone(run.Findings),
		func(f scanners.Finding) bool { return !strings.HasPrefix(f.ID, id) },
	)
	if len(named) != 1 || id == "" {
		return scanners.Finding{}, fmt.Errorf("the latest run has %d findings whose ids start with %q", len(named), id)
	}
	f := named[0]
	if err := r.record(stepAccepted, event{RunID: run.ID, FindingID: f.ID, Acceptance: &a}); err != nil {
		return f, err
	}
	return f, r.updateLedger(ctx, func(l *ledger) { l.Accepted[f.ID] = a })
}

// Revoke takes back the acceptance of the finding with an id.
func (r *Repo) Revoke(ctx context.Context, id string) error {
	id = normalize(id)
	accepted, err := r.AcceptedRisks()
	if _, isAccepted := accepted[id]; !isAccepted {
		return errors.Join(err, fmt.Errorf("no risk with the id %q is accepted", id))
	}
	if err := r.record(stepRevoked, event{FindingID: id}); err != nil {
		return err
	}
	return r.updateLedger(ctx, func(l *ledger) { delete(l.Accepted, id) })
}

// AcceptedRisks returns the acceptances by the ids of their findings, those that have ended too.
func (r *Repo) AcceptedRisks() (map[string]scanners.Acceptance, error) {
	l, err := r.loadLedger()
	return l.Accepted, err
}

// applyAcceptances waives the findings whose risk is accepted.
func (run *Run) applyAcceptances(accepted map[string]scanners.Acceptance) {
	for i := range run.Findings {
		f := &run.Findings[i]
		for _, id := range f.IDs() {
			if a, isAccepted := accepted[id]; isAccepted && a.Holds(run.Started) && f.Waiver == "" {
				f.Accepted, f.Waiver = &a, fmt.Sprintf(
					"%s, who accepts the risk until %s: %s",
					a.Owner,
					a.Until,
					a.Reason,
				)
			}
		}
	}
}
