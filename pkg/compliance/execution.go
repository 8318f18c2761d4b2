package compliance

import (
	"context"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/tickets"
)

// An Execution is the state of a plan's filing, as replies and the audit chain hold it.
type Execution struct {
	PlanID string `json:"planId"`
	// Status is Running, Completed or Stopped.
	Status   string          `json:"status"`
	Message  string          `json:"message,omitempty"`
	Summary  Tally           `json:"summary"`
	Created  []tickets.Issue `json:"created"`
	Reopened []tickets.Issue `json:"reopened,omitempty"`
	Closed   []tickets.Issue `json:"closed,omitempty"`
	// LabelsLeftOff are the labels that the tracker lacks.
	LabelsLeftOff []string `json:"labelsLeftOff,omitempty"`
}

// A Tally counts a plan's tickets by what became of them.
type Tally struct {
	Requested  int `json:"requested"`
	Created    int `json:"created"`
	Duplicates int `json:"duplicates"`
	Reopened   int `json:"reopened"`
	Closed     int `json:"closed,omitzero"`
}

// shortened returns a copy that lists at most n issues of each kind.
func (e Execution) shortened(n int) *Execution {
	e.Created = firstN(e.Created, n)
	e.Reopened = firstN(e.Reopened, n)
	e.Closed = firstN(e.Closed, n)
	return &e
}

// runExecution returns the state of the latest filing of a run's tickets, or nil if there has been none.
func (r *Repo) runExecution(
	ctx context.Context, runID string, wait time.Duration, progress Progress,
) (*Execution, error) {
	// The scan comes before any filing, so the search can end there and spare the rest of the chain.
	last, err := r.lastRunEvent(runID, stepScanned, stepFiling)
	if last == nil || last.PlanID == "" {
		return nil, err
	}
	return r.planExecution(ctx, last.PlanID, wait, progress)
}

// planExecution waits up to wait for a plan's filing to end, and returns its state. That is read from the audit chain,
// so every process gives the same answer.
func (r *Repo) planExecution(
	ctx context.Context, planID string, wait time.Duration, progress Progress,
) (*Execution, error) {
	activity := r.awaitJob(ctx, r.planMarker(planID), wait, progress)
	last, err := r.lastPlanEvent(planID, stepFiling, stepTicket, stepFiled)
	execution := &Execution{PlanID: planID}
	if last != nil {
		execution = last.Execution
	}
	if activity != "" {
		execution.Status = Running
		execution.Message = "Filing goes on (" + activity + "); compliance_get_run with wait gives the outcome."
	} else if last == nil || last.entry.Tool != stepFiled {
		execution.Status = Stopped
		execution.Message = "its process ended first; " + howToResume
	}
	return execution, err
}
