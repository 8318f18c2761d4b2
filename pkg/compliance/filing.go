package compliance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/tickets"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const howToResume = "the same call resumes it, with no duplicates"

// planMarker returns the path of the lock file that is held while a plan is being filed.
func (r *Repo) planMarker(id string) string { return filepath.Join(r.stateDir, "plans", id) }

// FileTickets files an approved plan as it stands. Any options that are set must agree with the plan. If ctx's deadline
// comes first, the filing goes on and the result says Running; if ctx is cancelled, the filing stops.
func (r *Repo) FileTickets(
	ctx context.Context, planID string, options TicketOptions, progress Progress,
) (*Execution, error) {
	plan, err := r.loadPlan(ctx, planID)
	if err != nil {
		return nil, err
	}
	if err := r.checkApproved(plan.id); err != nil {
		return nil, err
	}
	if !plan.agreesWith(options) {
		return nil, policy.Refuse("these options are not those of the approved plan; " +
			"leave them out, or make a new plan")
	}
	j, err := r.startJob(r.planMarker(plan.id), func(ctx context.Context, j *job) error {
		return r.execute(ctx, j, plan)
	})
	if err != nil {
		return nil, err
	}
	if hasEnded := j.await(ctx, noTimeout, progress); hasEnded && j.err != nil {
		return nil, j.err
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		j.stop()
		return nil, ctx.Err()
	}
	return r.planExecution(ctx, plan.id, 0, nil)
}

// agreesWith reports whether each option that is set has the plan's value.
func (p *Plan) agreesWith(o TicketOptions) bool {
	if o.Target != "" || o.Project != "" {
		target := cmp.Or(o.Target, p.Destination.Target)
		project := cmp.Or(o.Project, p.Destination.Project)
		named, err := tickets.Locate(target, project, "")
		if err != nil || named != p.Destination {
			return false
		}
	}
	return (o.MaxItems == 0 || o.MaxItems == p.MaxItems) &&
		(o.LabelPolicy == "" || o.LabelPolicy == p.LabelPolicy) &&
		(o.CloseFixed == nil || *o.CloseFixed || p.Closing == nil) &&
		(o.ReopenClosed == nil || *o.ReopenClosed == p.ReopenClosed)
}

// A filing is the work of sending one plan's tickets to its tracker.
type filing struct {
	*Repo
	plan       *Plan
	onProgress func(message string)
	tracker    tickets.Tracker
	journal    *journal
	existing   tickets.Issues // the issues that the tracker is known to have
	outcome    Execution
}

// execute files a plan as a job, and records the start and the end on the audit chain.
func (r *Repo) execute(ctx context.Context, j *job, plan *Plan) error {
	tracker, err := tickets.Open(plan.Destination, j.setActivity)
	if err != nil {
		return err
	}
	f := &filing{
		Repo:       r,
		plan:       plan,
		onProgress: j.setActivity,
		tracker:    tracker,
		outcome:    Execution{PlanID: plan.id, Status: Running, Summary: Tally{Requested: len(plan.Tickets)}},
	}
	if err := f.recordStep(stepFiling, event{Execution: &f.outcome}); err != nil {
		return err
	}
	// The outcome that goes with each ticket's entry says Completed too. Only a stepFiled entry makes that final.
	f.outcome.Status = Completed
	err = f.fileAll(ctx)
	if err != nil {
		tally := f.outcome.Summary
		done := tally.Created + tally.Duplicates + tally.Reopened
		err = fmt.Errorf("filing stopped after %d of %d tickets, of which %d were created (%s): %w",
			done, tally.Requested, tally.Created, howToResume, err)
		f.outcome.Status = Stopped
		f.outcome.Message = err.Error()
	}
	return errors.Join(err, f.recordStep(stepFiled, event{Execution: &f.outcome}))
}

// recordStep puts a step of this filing on the audit chain.
func (f *filing) recordStep(step string, e event) error {
	e.RunID = f.plan.runID
	e.PlanID = f.plan.id
	return f.record(step, e)
}

// fileAll files the plan's tickets in order. It holds the destination's lock, since two plans may share a finding.
func (f *filing) fileAll(ctx context.Context) error {
	lock := statefile.NewLock(f.destinationFile(f.plan.Destination, ".lock"))
	f.onProgress("waiting for other filings to " + f.plan.Destination.Project)
	if err := lock.Acquire(ctx); err != nil {
		return err
	}
	defer lock.Release()
	f.onProgress("looking for duplicates")
	if err := f.prepare(ctx); err != nil {
		return err
	}
	for i, t := range f.plan.Tickets {
		f.onProgress(fmt.Sprintf("ticket %d of %d", i+1, len(f.plan.Tickets)))
		if err := lock.Check(); err != nil { // Another filing could now send the same tickets.
			return err
		}
		if err := f.fileOne(ctx, t); err != nil {
			return err
		}
	}
	return f.closeFixed(ctx)
}

// closeFixed closes the open issues that the plan says to, unless a scan since has found their findings again.
func (f *filing) closeFixed(ctx context.Context) error {
	for i, t := range f.plan.Closing {
		f.onProgress(fmt.Sprintf("closing %d of %d", i+1, len(f.plan.Closing)))
		l, err := f.loadLedger()
		if err != nil {
			return err
		}
		issue, exists := f.existing.For(t)
		if _, isFixed := l.Fixed[t.FindingID]; !isFixed || !exists || issue.Closed {
			continue
		}
		if err := f.tracker.SetClosed(ctx, issue, true); err != nil {
			return err
		}
		issue.Closed = true
		f.outcome.Closed = append(f.outcome.Closed, issue)
		f.outcome.Summary.Closed++
		if err := f.recordTicket(ctx, t, issue); err != nil {
			return err
		}
	}
	return nil
}

// recordTicket puts what has become of a ticket on the audit chain and in the ledger.
func (f *filing) recordTicket(ctx context.Context, t tickets.Ticket, issue tickets.Issue) error {
	return errors.Join(
		f.updateLedger(ctx, func(l *ledger) { l.Tickets[t.FindingID] = FiledTicket{Issue: issue, PlanID: f.plan.id} }),
		f.recordStep(stepTicket, event{Issue: &issue, Execution: f.outcome.shortened(0)}),
	)
}

// prepare finds out which issues exist already, and creates the missing labels if the plan says to.
func (f *filing) prepare(ctx context.Context) (err error) {
	f.journal, err = f.loadJournal(f.plan.Destination)
	if err != nil {
		return err
	}
	f.existing, err = f.tracker.Existing(ctx)
	if err != nil {
		return err
	}
	f.outcome.LabelsLeftOff, err = f.tracker.Labels(ctx, f.plan.labels(), f.plan.LabelPolicy == CreateIfMissing)
	if err != nil {
		return err
	}
	f.journal.addRecent(f.existing, f.tracker.Lag())
	return nil
}

// fileOne creates a ticket's issue, reopens it, or counts it as a duplicate.
func (f *filing) fileOne(ctx context.Context, t tickets.Ticket) error {
	if err := f.resolveUnanswered(ctx, t.Marker()); err != nil {
		return err
	}
	issue, exists := f.existing.For(t)
	switch {
	case !exists:
		var err error
		issue, err = f.create(ctx, t)
		if err != nil {
			return err
		}
		f.outcome.Created = append(f.outcome.Created, issue)
		f.outcome.Summary.Created++
	case issue.Closed && f.plan.ReopenClosed:
		if err := f.tracker.SetClosed(ctx, issue, false); err != nil {
			return err
		}
		issue.Closed = false
		f.outcome.Reopened = append(f.outcome.Reopened, issue)
		f.outcome.Summary.Reopened++
	default:
		f.outcome.Summary.Duplicates++
		return nil
	}
	return f.recordTicket(ctx, t, issue)
}

// create makes a ticket's issue. If a request gets no answer, it sends the ticket again only once the tracker has had
// time to show that the first did not arrive.
func (f *filing) create(ctx context.Context, t tickets.Ticket) (tickets.Issue, error) {
	const maxTries = 3
	marker := t.Marker()
	for try := 1; ; try++ {
		if err := f.journal.markPending(marker); err != nil {
			return tickets.Issue{}, err
		}
		issue, createErr := f.tracker.Create(ctx, t)
		if createErr == nil {
			return issue, f.journal.markFiled(marker, issue)
		}
		if errors.Is(createErr, tickets.ErrRefused) {
			return issue, errors.Join(createErr, f.journal.markNotFiled(marker))
		}
		// The tracker's lag counts from the end of the request, so the attempt is dated anew.
		journalErr := f.journal.markPending(marker)
		resolveErr := f.resolveUnanswered(ctx, marker)
		if err := cmp.Or(journalErr, resolveErr); err != nil {
			return issue, errors.Join(createErr, err)
		}
		if issue, arrived := f.existing[marker]; arrived {
			return issue, nil
		}
		if try == maxTries {
			return issue, createErr
		}
	}
}

// resolveUnanswered finds out what came of a ticket's pending attempt, if the journal has one. It lists the tracker's
// issues at growing intervals, until the issue shows or the tracker's lag has passed.
func (f *filing) resolveUnanswered(ctx context.Context, marker string) error {
	sent, wasSent := f.journal.Sent[marker]
	if !wasSent || sent.Issue != nil {
		return nil
	}
	lagHasPassed := false
	for pause := time.Second; ; pause *= 2 {
		if issue, arrived := f.existing[marker]; arrived {
			return f.journal.markFiled(marker, issue)
		}
		if lagHasPassed {
			return f.journal.markNotFiled(marker)
		}
		f.onProgress("waiting to see whether an unanswered ticket arrived")
		left := time.Until(sent.Time.Add(f.tracker.Lag()))
		if err := tickets.SleepUntil(ctx, time.Now().Add(min(pause, left))); err != nil {
			return err
		}
		lagHasPassed = left <= pause
		listed, err := f.tracker.Existing(ctx)
		if err != nil {
			return err
		}
		maps.Copy(f.existing, listed)
	}
}
