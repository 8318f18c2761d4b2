package compliance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/tickets"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// The label policies.
const (
	RequireExisting = "require-existing"
	CreateIfMissing = "create-if-missing"
)

const usualTickets, mostTickets = 20, 100

// TicketOptions are the choices for a plan. A zero one takes its default.
type TicketOptions struct {
	Target, Project string
	Most            int
	ReopenClosed    *bool
	LabelPolicy     string
}

// A Plan has as its id the SHA-256 of its file. It holds no time, run or path, so another machine makes the same one.
type Plan struct {
	Version      int                 `json:"v"`
	Repository   string              `json:"repository"`
	Destination  tickets.Destination `json:"destination"`
	MaxItems     int                 `json:"maxItems"`
	ReopenClosed bool                `json:"reopenClosed"`
	LabelPolicy  string              `json:"labelPolicy"`
	Tickets      []tickets.Ticket    `json:"tickets"`

	id, runID string
}

func pendingFile(id string) string { return "approvals/pending/" + id + ".json" }

func tidyID(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

// identity is the remote and the folder within it, or with no remote the folder's name.
func (r *Repo) identity(ctx context.Context) (identity, remote string) {
	git := scanners.AskGit(ctx, r.policy, r.place.Path)
	if git != nil && len(git.Remotes) > 0 {
		remote = cmp.Or(git.Remotes["origin"], git.Remotes[slices.Min(slices.Collect(maps.Keys(git.Remotes)))])
	}
	if host, path := tickets.ParseRemote(remote); host != "" {
		within, _ := filepath.Rel(git.Top, r.place.Path)
		return filepath.ToSlash(filepath.Join(host, path, within)), remote
	}
	return filepath.Base(r.place.Path), ""
}

func (r *Repo) newPlan(ctx context.Context, run *Run, o TicketOptions) (p *Plan, err error) {
	p = &Plan{
		Version: format, MaxItems: cmp.Or(o.Most, usualTickets), ReopenClosed: o.ReopenClosed != nil && *o.ReopenClosed,
		LabelPolicy: cmp.Or(tidyID(o.LabelPolicy), RequireExisting), runID: run.ID,
	}
	if p.MaxItems < 1 || p.MaxItems > mostTickets ||
		p.LabelPolicy != RequireExisting && p.LabelPolicy != CreateIfMissing {
		return nil, fmt.Errorf(
			"a plan has 1 to %d tickets, and its label policy is %s or %s",
			mostTickets,
			RequireExisting,
			CreateIfMissing,
		)
	}
	identity, remote := r.identity(ctx)
	if p.Destination, err = tickets.Locate(o.Target, o.Project, remote); err != nil {
		return nil, err
	}
	p.Repository = identity
	mapper := controls.Mapper{}
	for _, f := range run.Standing()[:min(len(run.Standing()), p.MaxItems)] {
		t := ticketFor(mapper.Topic(f), f)
		// In a repository's own tracker there is no need, and a new name must not make every ticket new.
		if _, within, _ := strings.Cut(identity, "/"); remote != "" && within != p.Destination.Project {
			t.Source = sum([]byte(identity))[:16]
		}
		t.Body = slices.Insert(t.Body, 1, tickets.NewLine("Repository:", identity))
		p.Tickets = append(p.Tickets, t)
	}
	p.id = sum(encode(p))
	return p, nil
}

func ticketFor(topic *controls.Topic, f scanners.Finding) tickets.Ticket {
	const longestPlace = 120 // a title holds 255 characters
	line := tickets.NewLine
	place := f.Rule + " in " + f.File
	if controls.Kinds[f.Scanner] != controls.Secret && !strings.HasPrefix(f.Subject, "/") {
		place = f.Rule + " on " + f.Subject + " in " + f.File
	}
	t := tickets.Ticket{
		FindingID: f.ID,
		Severity:  f.Severity,
		Labels:    []string{tickets.Label, "severity:" + f.Severity},
		Title: line(
			fmt.Sprintf("[%s] %s:", f.Severity, topic.Name),
			reply.Clip(strings.ReplaceAll(place, "`", "'"), longestPlace),
		),
		Body: []tickets.Line{line(f.Scanner+" reports", f.Rule+": "+f.Title), line("Where:", where(f))},
	}
	for _, id := range f.Controls {
		t.Body = append(t.Body, line("SOC 2 "+id+": "+topic.Controls[id], ""))
	}
	_, steps, _ := advice(topic, f)
	for i, s := range steps {
		t.Body = append(t.Body, line(fmt.Sprintf("Step %d: %s", i+1, s.words), s.literal))
	}
	t.Body = append(t.Body, line(Notice, ""))
	return t
}

// A Preview is what a dry run says.
type Preview struct {
	PlanID            string              `json:"planId"`
	RunID             string              `json:"runId"`
	Destination       tickets.Destination `json:"destination"`
	DuplicatesChecked bool                `json:"duplicatesChecked"`
	WouldCreate       []Foreseen          `json:"wouldCreate"`
	WouldReopen       []Foreseen          `json:"wouldReopen,omitempty"`
	Skipped           []Foreseen          `json:"skippedAsDuplicate"`
	// Beyond counts the findings past maxItems.
	Beyond   int      `json:"findingsBeyondMaxItems,omitzero"`
	Notes    []string `json:"notes,omitempty"`
	PlanPath string   `json:"planPath"`
}

// Foreseen is one ticket of a plan, and the issue that it has already.
type Foreseen struct {
	FindingID string `json:"findingId"`
	Title     string `json:"title"`
	URL       string `json:"url,omitempty"`
}

// PlanTickets changes nothing in the tracker.
func (r *Repo) PlanTickets(ctx context.Context, runID string, o TicketOptions) (Preview, error) {
	run, _, err := r.whole(ctx, runID)
	if err != nil {
		return Preview{}, err
	}
	plan, err := r.newPlan(ctx, run, o)
	if err != nil {
		return Preview{}, err
	}
	preview := Preview{
		PlanID:      plan.id,
		RunID:       run.ID,
		Destination: plan.Destination,
		Beyond:      len(run.Standing()) - len(plan.Tickets),
	}
	if !run.Complete {
		preview.Notes = append(preview.Notes, "The scan is incomplete, so there may be more findings.")
	}
	existing, missing, err := r.lookAhead(ctx, plan)
	if preview.DuplicatesChecked = err == nil; err != nil {
		preview.Notes = append(preview.Notes, "Duplicates were not checked: "+err.Error()+".")
	} else if missing != nil {
		preview.Notes = append(preview.Notes, fmt.Sprintf(
			"The tracker lacks the labels %s, which will be %s.",
			strings.Join(
				missing,
				", ",
			),
			map[string]string{RequireExisting: "left off, unless labelPolicy is " + CreateIfMissing, CreateIfMissing: "made"}[plan.LabelPolicy],
		))
	}
	for _, t := range plan.Tickets {
		issue, exists := existing[t.Marker()]
		list := &preview.WouldCreate
		if exists && issue.Closed && plan.ReopenClosed {
			list = &preview.WouldReopen
		} else if exists {
			list = &preview.Skipped
		}
		*list = append(*list, Foreseen{t.FindingID, t.Title.String(), issue.URL})
	}
	folder, err := r.publish(
		stepPlanned,
		event{RunID: run.ID, PlanID: plan.id},
		files{pendingFile(plan.id): encode(plan)},
	)
	preview.PlanPath = filepath.Join(folder, filepath.FromSlash(pendingFile(plan.id)))
	return preview, err
}

func (p *Plan) labels() (all []string) {
	for _, t := range p.Tickets {
		all = append(all, t.Labels...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (r *Repo) lookAhead(ctx context.Context, plan *Plan) (existing tickets.Issues, missingLabels []string, err error) {
	ctx, cancel := untilDue(ctx, forever)
	defer cancel()
	tracker, err := tickets.Open(plan.Destination, func(string) {})
	if err != nil {
		return nil, nil, err
	}
	if existing, err = tracker.Existing(ctx); err != nil {
		return nil, nil, err
	}
	sent, err := r.journal(plan.Destination)
	if err != nil {
		return nil, nil, err
	}
	sent.addRecent(existing, tracker.Lag())
	missingLabels, err = tracker.Labels(ctx, plan.labels(), false)
	return existing, missingLabels, err
}

var planID = lazy.Regexp(`^[0-9a-f]{64}$`)

func (r *Repo) planEvent(id, step string) (*event, error) {
	found, err := r.events(id, 1, func(e event) bool { return r.isOwn(e) && e.PlanID == id }, step)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// loadPlan gives only a plan that was made of this repository, unchanged.
func (r *Repo) loadPlan(ctx context.Context, id string) (*Plan, error) {
	if id = tidyID(id); !planID().MatchString(id) {
		return nil, errors.New("a plan's id is the 64 digits that a dry run of compliance_create_tickets gives")
	}
	made, err := r.planEvent(id, stepPlanned)
	if made == nil {
		return nil, cmp.Or(
			err,
			policy.Refuse("no dry run of this repository has made that plan; make one with compliance_create_tickets"),
		)
	}
	plan := &Plan{id: id, runID: made.RunID}
	data, err := r.read(made, pendingFile(id))
	if err == nil {
		err = decode(data, plan)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; make the dry run again", err)
	}
	if identity, _ := r.identity(ctx); identity != plan.Repository {
		return nil, policy.Refuse(
			"that plan is for %q, and this repository is now %q; make the dry run again",
			plan.Repository,
			identity,
		)
	}
	return plan, nil
}
