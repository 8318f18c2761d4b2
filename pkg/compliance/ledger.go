package compliance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/tickets"
)

// A ledger is what is known of a repository's findings beyond any one run, by their ids. It lies in the state folder,
// where no tool can write.
type ledger struct {
	Version  int                            `json:"v"`
	Accepted map[string]scanners.Acceptance `json:"accepted"`
	Tickets  map[string]FiledTicket         `json:"tickets"`
	Fixed    map[string]fixed               `json:"fixed"`
}

// A FiledTicket is a finding's issue, with the plan that filed it if that was on this machine.
type FiledTicket struct {
	tickets.Issue
	PlanID string `json:"planId,omitempty"`
}

// fixed describes a finding that a scan has seen to be gone.
type fixed struct {
	Place string    `json:"place"`
	Time  time.Time `json:"time"`
}

func (r *Repo) ledgerPath() string { return filepath.Join(r.stateDir, "ledger.json") }

func (r *Repo) loadLedger() (*ledger, error) {
	l := &ledger{
		Version:  formatVersion,
		Accepted: map[string]scanners.Acceptance{},
		Tickets:  map[string]FiledTicket{},
		Fixed:    map[string]fixed{},
	}
	data, err := os.ReadFile(r.ledgerPath())
	if err == nil {
		err = decode(data, l)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return l, fmt.Errorf("%s cannot be read; without it, risks must be accepted anew: %w", r.ledgerPath(), err)
	}
	return l, nil
}

// updateLedger changes the ledger while no other process does.
func (r *Repo) updateLedger(ctx context.Context, change func(*ledger)) error {
	lock := statefile.NewLock(r.ledgerPath() + ".lock")
	if err := lock.Acquire(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	defer lock.Release()
	l, err := r.loadLedger()
	if err != nil {
		return err
	}
	before := sum(encode(l))
	change(l)
	if after := encode(l); sum(after) != before {
		return statefile.Replace(r.ledgerPath(), after)
	}
	return nil
}

// noteFixed records the findings that a run lacks and has seen fixed, and forgets those that are back or long gone.
func (l *ledger) noteFixed(run *Run, previous *Run) {
	if previous == nil {
		return
	}
	present := idsOf(run.Findings)
	isUnchecked := run.uncheckedTest()
	for _, earlier := range [][]scanners.Finding{previous.Findings, previous.Changes.NotRechecked} {
		for _, f := range earlier {
			if present[f.ID] || isUnchecked(f) {
				continue
			}
			for _, id := range f.IDs() {
				l.Fixed[id] = fixed{Place: f.Rule + " in " + f.File, Time: run.Started}
			}
		}
	}
	maps.DeleteFunc(l.Fixed, func(id string, f fixed) bool { return present[id] || time.Since(f.Time) > keptScans })
}

// noteIssues records the issues that a tracker has for a run's findings, whoever filed them.
func (l *ledger) noteIssues(run *Run, source string, existing tickets.Issues) {
	for _, f := range run.Findings {
		if issue, exists := existing.For(
			tickets.Ticket{FindingID: f.ID, Source: source, OtherIDs: f.IDs()[1:]},
		); exists {
			l.Tickets[f.ID] = FiledTicket{Issue: issue, PlanID: l.Tickets[f.ID].PlanID}
		}
	}
}
