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

const stopped, howToResume = "stopped", "the same call resumes it, with no duplicates"

// An Execution is the filing of a plan.
type Execution struct {
	PlanID   string          `json:"planId"`
	Status   string          `json:"status"`
	Message  string          `json:"message,omitempty"`
	Summary  Tally           `json:"summary"`
	Created  []tickets.Issue `json:"created"`
	Reopened []tickets.Issue `json:"reopened,omitempty"`
	// LabelsLeftOff are those that the tracker lacks.
	LabelsLeftOff []string `json:"labelsLeftOff,omitempty"`
}

// A Tally counts a plan's tickets.
type Tally struct {
	Requested  int `json:"requested"`
	Created    int `json:"created"`
	Duplicates int `json:"duplicates"`
	Reopened   int `json:"reopened"`
}

func (e Execution) first(n int) *Execution {
	e.Created, e.Reopened = e.Created[:min(n, len(e.Created))], e.Reopened[:min(n, len(e.Reopened))]
	return &e
}

func (r *Repo) planMarker(id string) string { return filepath.Join(r.state, "plans", id) }

// FileTickets files an approved plan as it stands. Options that are given must agree with it. If ctx is about to end, the filing goes on.
func (r *Repo) FileTickets(ctx context.Context, id string, o TicketOptions, progress Progress) (*Execution, error) {
	plan, err := r.loadPlan(ctx, id)
	if err != nil {
		return nil, err
	} else if _, err := r.approvalOf(plan.id); err != nil {
		return nil, err
	} else if !plan.agreesWith(o) {
		return nil, policy.Refuse(
			"these options are not those of the approved plan; leave them out, or make a new plan",
		)
	}
	j, err := r.begin(r.planMarker(plan.id), func(ctx context.Context, j *job) error { return r.execute(ctx, j, plan) })
	if err != nil {
		return nil, err
	}
	if j.await(ctx, forever, progress) && j.err != nil {
		return nil, j.err
	} else if errors.Is(ctx.Err(), context.Canceled) {
		j.stop()
		return nil, ctx.Err()
	}
	return r.executionOf(ctx, plan.id, 0, nil)
}

func (p *Plan) agreesWith(o TicketOptions) bool {
	d, err := tickets.Locate(cmp.Or(o.Target, p.Destination.Target), cmp.Or(o.Project, p.Destination.Project), "")
	return (o.Target == "" && o.Project == "" || err == nil && d == p.Destination) && cmp.Or(o.Most, p.MaxItems) == p.MaxItems &&
		cmp.Or(o.LabelPolicy, p.LabelPolicy) == p.LabelPolicy &&
		(o.ReopenClosed == nil || *o.ReopenClosed == p.ReopenClosed)
}

// A filing is one execution at work.
type filing struct {
	*Repo
	plan     *Plan
	tell     func(string)
	tracker  tickets.Tracker
	sent     *journal
	existing tickets.Issues
	outcome  Execution
}

func (r *Repo) execute(ctx context.Context, j *job, plan *Plan) (err error) {
	f := &filing{
		Repo:    r,
		plan:    plan,
		tell:    j.tell,
		outcome: Execution{PlanID: plan.id, Status: Running, Summary: Tally{Requested: len(plan.Tickets)}},
	}
	if f.tracker, err = tickets.Open(plan.Destination, j.tell); err != nil {
		return err
	} else if err := f.note(stepFiling, event{Execution: &f.outcome}); err != nil {
		return err
	}
	f.outcome.Status = Completed
	if err = f.fileAll(ctx); err != nil {
		t := f.outcome.Summary
		err = fmt.Errorf(
			"filing stopped after %d of %d tickets, of which %d were created (%s): %w",
			t.Created+t.Duplicates+t.Reopened,
			t.Requested,
			t.Created,
			howToResume,
			err,
		)
		f.outcome.Status, f.outcome.Message = stopped, err.Error()
	}
	return errors.Join(err, f.note(stepFiled, event{Execution: &f.outcome}))
}

func (f *filing) note(step string, e event) error {
	e.RunID, e.PlanID = f.plan.runID, f.plan.id
	return f.record(step, e)
}

func (f *filing) fileAll(ctx context.Context) (err error) {
	// Two plans may share a finding.
	lock := statefile.NewLock(f.destinationFile(f.plan.Destination, ".lock"))
	f.tell("waiting for other filings to " + f.plan.Destination.Project)
	if err := lock.Acquire(ctx); err != nil {
		return err
	}
	defer lock.Release()
	f.tell("looking for duplicates")
	if f.sent, err = f.journal(f.plan.Destination); err != nil {
		return err
	} else if f.existing, err = f.tracker.Existing(ctx); err != nil {
		return err
	} else if f.outcome.LabelsLeftOff, err = f.tracker.Labels(ctx, f.plan.labels(), f.plan.LabelPolicy == CreateIfMissing); err != nil {
		return err
	}
	f.sent.addRecent(f.existing, f.tracker.Lag())
	for i, t := range f.plan.Tickets {
		f.tell(fmt.Sprintf("ticket %d of %d", i+1, len(f.plan.Tickets)))
		if err := lock.Check(); err != nil { // Another filing could now send the same tickets.
			return err
		}
		if err := f.fileOne(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func (f *filing) fileOne(ctx context.Context, t tickets.Ticket) error {
	if err := f.settle(ctx, t.Marker()); err != nil {
		return err
	}
	o := &f.outcome
	issue, exists := f.existing[t.Marker()]
	switch {
	case !exists:
		var err error
		if issue, err = f.create(ctx, t); err != nil {
			return err
		}
		o.Created, o.Summary.Created = append(o.Created, issue), o.Summary.Created+1
	case issue.Closed && f.plan.ReopenClosed:
		if err := f.tracker.Reopen(ctx, issue); err != nil {
			return err
		}
		issue.Closed = false
		o.Reopened, o.Summary.Reopened = append(o.Reopened, issue), o.Summary.Reopened+1
	default:
		o.Summary.Duplicates++
		return nil
	}
	return f.note(stepTicket, event{Issue: &issue, Execution: o.first(0)})
}

// create sends a ticket again only once the tracker has had time to show that it did not arrive.
func (f *filing) create(ctx context.Context, t tickets.Ticket) (tickets.Issue, error) {
	const mostTries = 3
	for try := 1; ; try++ {
		if err := f.sent.note(t.Marker(), &attempt{Time: time.Now()}); err != nil {
			return tickets.Issue{}, err
		}
		issue, err := f.tracker.Create(ctx, t)
		switch {
		case err == nil:
			return issue, f.sent.note(t.Marker(), &attempt{time.Now(), &issue})
		case errors.Is(err, tickets.ErrRefused):
			return issue, errors.Join(err, f.sent.note(t.Marker(), nil))
		}
		if failed := cmp.Or(
			f.sent.note(t.Marker(), &attempt{Time: time.Now()}),
			f.settle(ctx, t.Marker()),
		); failed != nil {
			return issue, errors.Join(err, failed)
		} else if issue, arrived := f.existing[t.Marker()]; arrived {
			return issue, nil
		} else if try == mostTries {
			return issue, err
		}
	}
}

// settle finds out what came of an attempt that got no answer.
func (f *filing) settle(ctx context.Context, marker string) error {
	a, wasSent := f.sent.Sent[marker]
	for pause, isLast := time.Second, false; wasSent && a.Issue == nil; pause *= 2 {
		if issue, arrived := f.existing[marker]; arrived {
			return f.sent.note(marker, &attempt{time.Now(), &issue})
		} else if isLast {
			return f.sent.note(marker, nil)
		}
		f.tell("waiting to see whether an unanswered ticket arrived")
		left := time.Until(a.Time.Add(f.tracker.Lag()))
		isLast = left <= pause
		if err := tickets.Sleep(ctx, time.Now().Add(min(pause, left))); err != nil {
			return err
		}
		listed, err := f.tracker.Existing(ctx)
		if err != nil {
			return err
		}
		maps.Copy(f.existing, listed)
	}
	return nil
}

// execution gives the latest of a run's, or nil.
func (r *Repo) execution(ctx context.Context, runID string, wait time.Duration, progress Progress) (*Execution, error) {
	// Ending the search at the scan spares it the rest of the chain.
	last, err := r.events(
		runID,
		1,
		func(e event) bool { return r.isOwn(e) && e.RunID == runID },
		stepScanned,
		stepFiling,
	)
	if len(last) == 0 || last[0].PlanID == "" {
		return nil, err
	}
	return r.executionOf(ctx, last[0].PlanID, wait, progress)
}

// executionOf reads the audit chain, so every process gives the same answer.
func (r *Repo) executionOf(
	ctx context.Context,
	planID string,
	wait time.Duration,
	progress Progress,
) (*Execution, error) {
	doing := r.running(ctx, r.planMarker(planID), wait, progress)
	last, err := r.events(
		planID,
		1,
		func(e event) bool { return r.isOwn(e) && e.PlanID == planID },
		stepFiling,
		stepTicket,
		stepFiled,
	)
	e := &Execution{PlanID: planID}
	if len(last) > 0 {
		e = last[0].Execution
	}
	if doing != "" {
		e.Status, e.Message = Running, "Filing goes on ("+doing+"); compliance_get_run with wait gives the outcome."
	} else if len(last) == 0 || last[0].entry.Tool != stepFiled {
		e.Status, e.Message = stopped, "its process ended first; "+howToResume
	}
	return e, err
}
