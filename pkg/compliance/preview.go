package compliance

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/tickets"
)

// A Preview is the result of a dry run: what filing a plan would do.
type Preview struct {
	PlanID            string              `json:"planId"`
	RunID             string              `json:"runId"`
	Destination       tickets.Destination `json:"destination"`
	DuplicatesChecked bool                `json:"duplicatesChecked"`
	// TrackerError says why the tracker could not be read, although there is a token for it.
	TrackerError string          `json:"trackerError,omitempty"`
	WouldCreate  []PlannedTicket `json:"wouldCreate"`
	WouldReopen  []PlannedTicket `json:"wouldReopen,omitempty"`
	WouldClose   []PlannedTicket `json:"wouldClose,omitempty"`
	Skipped      []PlannedTicket `json:"skippedAsDuplicate"`
	// Beyond counts the findings that got no ticket because of maxItems.
	Beyond   int      `json:"findingsBeyondMaxItems,omitzero"`
	Notes    []string `json:"notes,omitempty"`
	PlanPath string   `json:"planPath"`
}

// A PlannedTicket is one ticket in a Preview.
type PlannedTicket struct {
	FindingID string `json:"findingId"`
	Title     string `json:"title"`
	// URL is that of the issue which the finding has already, if it has one.
	URL string `json:"url,omitempty"`
}

// PlanTickets makes and stores a plan for a run, and returns what filing it would do. It changes nothing in the
// tracker, and works even if the tracker cannot be reached or is not named. An empty runID means the latest run.
func (r *Repo) PlanTickets(ctx context.Context, runID string, options TicketOptions) (Preview, error) {
	run, _, err := r.runWithFiles(ctx, runID)
	if err != nil {
		return Preview{}, err
	}
	plan, err := r.newPlan(ctx, run, options)
	if err != nil {
		return Preview{}, err
	}
	existing, lacking, trackerErr := r.inspectTracker(ctx, plan.Destination)
	err = r.updateLedger(ctx, func(l *ledger) {
		l.noteIssues(run, plan.source, existing)
		if options.CloseFixed != nil && *options.CloseFixed {
			plan.addClosing(run, l.Fixed, existing)
		}
	})
	if err != nil {
		return Preview{}, err
	}
	plan.fill(run.Standing(), existing, options.wantedID)
	missingLabels := slices.DeleteFunc(
		plan.labels(),
		func(label string) bool { return !slices.Contains(lacking, label) },
	)
	preview := Preview{
		PlanID:            plan.id,
		RunID:             run.ID,
		Destination:       plan.Destination,
		DuplicatesChecked: trackerErr == nil,
		Beyond:            plan.beyond,
	}
	if !run.Complete {
		preview.Notes = append(preview.Notes, "The scan is incomplete, so there may be more findings.")
	}
	switch {
	case plan.unfileable != nil:
		preview.Notes = append(preview.Notes, "This plan cannot be filed, and duplicates were not checked, because "+
			plan.unfileable.Error()+".")
	case trackerErr != nil:
		preview.Notes = append(preview.Notes, "Duplicates were not checked: "+trackerErr.Error()+".")
		if tickets.CheckCredentials(plan.Destination.Target) == nil {
			preview.TrackerError = trackerErr.Error()
		}
	case len(missingLabels) > 0:
		preview.Notes = append(preview.Notes, plan.missingLabelsNote(missingLabels))
	}
	preview.addTickets(plan, existing)

	name := pendingFile(plan.id)
	output, err := r.publish(stepPlanned, event{RunID: run.ID, PlanID: plan.id}, files{name: encode(plan)})
	preview.PlanPath = filepath.Join(output, filepath.FromSlash(name))
	return preview, err
}

// missingLabelsNote says what filing the plan will do about labels that the tracker lacks.
func (p *Plan) missingLabelsNote(labels []string) string {
	fate := "left off, unless labelPolicy is " + CreateIfMissing
	if p.LabelPolicy == CreateIfMissing {
		fate = "made"
	}
	return fmt.Sprintf("The tracker lacks the labels %s, which will be %s.", strings.Join(labels, ", "), fate)
}

// addTickets lists each of the plan's tickets under what filing would do with it.
func (p *Preview) addTickets(plan *Plan, existing tickets.Issues) {
	for _, t := range plan.Tickets {
		issue, exists := existing.For(t)
		planned := PlannedTicket{FindingID: t.FindingID, Title: t.Title.String(), URL: issue.URL}
		switch {
		case !exists:
			p.WouldCreate = append(p.WouldCreate, planned)
		case issue.Closed && plan.ReopenClosed:
			p.WouldReopen = append(p.WouldReopen, planned)
		default:
			p.Skipped = append(p.Skipped, planned)
		}
	}
	for _, t := range plan.Closing {
		issue, _ := existing.For(t)
		p.WouldClose = append(
			p.WouldClose,
			PlannedTicket{FindingID: t.FindingID, Title: t.Title.String(), URL: issue.URL},
		)
	}
}

// inspectTracker returns the issues that a tracker has, and those of all our labels that it lacks.
func (r *Repo) inspectTracker(ctx context.Context, d tickets.Destination) (tickets.Issues, []string, error) {
	ctx, cancel := beforeDeadline(ctx, noTimeout)
	defer cancel()
	tracker, err := tickets.Open(d, func(string) {})
	if err != nil {
		return nil, nil, err
	}
	existing, err := tracker.Existing(ctx)
	if ctx.Err() != nil {
		return nil, nil, errors.New("the tracker did not answer in time")
	}
	if err != nil {
		return nil, nil, err
	}
	journal, err := r.loadJournal(d)
	if err != nil {
		return nil, nil, err
	}
	journal.addRecent(existing, tracker.Lag())
	labels := []string{tickets.Label}
	for _, severity := range scanners.Severities {
		labels = append(labels, severityLabel(severity))
	}
	missingLabels, err := tracker.Labels(ctx, labels, false)
	return existing, missingLabels, err
}
