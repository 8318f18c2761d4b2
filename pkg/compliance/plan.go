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

// The label policies say what is done about a label that the tracker lacks: it is left off, or it is created.
const (
	RequireExisting = "require-existing"
	CreateIfMissing = "create-if-missing"
)

const defaultMaxItems, maxTickets = 20, 100

// TicketOptions are the choices for a plan. A field that is not set takes its default.
type TicketOptions struct {
	// Target is tickets.GitHub or tickets.Jira, and Project an owner/name or a Jira project's key.
	Target, Project string
	// MaxItems is the most tickets in the plan.
	MaxItems int
	// ReopenClosed has a closed issue reopened if its finding is still there.
	ReopenClosed *bool
	// CloseFixed has an open issue closed if a scan has seen its finding fixed.
	CloseFixed  *bool
	LabelPolicy string

	// wantedID is that of a plan which the person has approved, and which is made again if the findings allow.
	wantedID string
}

// A Plan is the tickets for a run's worst findings, and where they go. Its id is the SHA-256 of its file, so any change
// to these fields changes every id. It holds no time, run or path, so another machine makes the same plan.
type Plan struct {
	Version      int                 `json:"v"`
	Repository   string              `json:"repository"`
	Destination  tickets.Destination `json:"destination"`
	MaxItems     int                 `json:"maxItems"`
	ReopenClosed bool                `json:"reopenClosed"`
	LabelPolicy  string              `json:"labelPolicy"`
	Tickets      []tickets.Ticket    `json:"tickets"`
	// Closing has the findings that are fixed and whose issues are open. Those have only an id, a source and a title.
	Closing []tickets.Ticket `json:"closing,omitempty"`

	id, runID string
	// source is that of its tickets. beyond counts the findings after theirs.
	source string
	beyond int
	// unfileable says what the destination of a new plan lacks, if anything. Such a plan can only be looked at.
	unfileable error
}

// pendingFile returns the path of a plan's file in the output folder.
func pendingFile(id string) string { return "approvals/pending/" + id + ".json" }

// identity returns a name for the repository that is the same in every clone: the remote's host and path, followed by
// the folder within the working tree. It also returns the remote's URL. With no remote on a host, the name is the
// folder's, and the URL is empty.
func (r *Repo) identity(ctx context.Context) (identity, remote string) {
	git := scanners.AskGit(ctx, r.policy, r.place.Path)
	if git != nil && len(git.Remotes) > 0 {
		firstName := slices.Min(slices.Collect(maps.Keys(git.Remotes)))
		remote = cmp.Or(git.Remotes["origin"], git.Remotes[firstName])
	}
	host, path := tickets.ParseRemote(remote)
	if host == "" {
		return filepath.Base(r.place.Path), ""
	}
	within, _ := filepath.Rel(git.Top, r.place.Path)
	return filepath.ToSlash(filepath.Join(host, path, within)), remote
}

// newPlan makes a plan for a run, which has no tickets yet.
func (r *Repo) newPlan(ctx context.Context, run *Run, options TicketOptions) (*Plan, error) {
	maxItems := cmp.Or(options.MaxItems, defaultMaxItems)
	labelPolicy := cmp.Or(normalize(options.LabelPolicy), RequireExisting)
	isKnownPolicy := labelPolicy == RequireExisting || labelPolicy == CreateIfMissing
	if maxItems < 1 || maxItems > maxTickets || !isKnownPolicy {
		return nil, fmt.Errorf("a plan has 1 to %d tickets, and its label policy is %s or %s",
			maxTickets, RequireExisting, CreateIfMissing)
	}
	identity, remote := r.identity(ctx)
	destination, err := tickets.Locate(options.Target, options.Project, remote)
	if err != nil && !errors.Is(err, tickets.ErrUnnamed) {
		return nil, err
	}
	plan := &Plan{
		Version:      formatVersion,
		Repository:   identity,
		Destination:  destination,
		MaxItems:     maxItems,
		ReopenClosed: options.ReopenClosed != nil && *options.ReopenClosed,
		LabelPolicy:  labelPolicy,
		runID:        run.ID,
		unfileable:   err,
	}
	// Tickets in the repository's own tracker name no source, so that renaming the repository does not make them new.
	if _, withoutHost, _ := strings.Cut(identity, "/"); remote != "" && withoutHost != destination.Project {
		plan.source = sum([]byte(identity))[:16]
	}
	return plan, nil
}

// fill gives the plan its tickets and its id. The findings are taken MaxItems at a time, worst first, and the plan is
// for the first such batch that needs work. So its id stays the same while it is being filed.
func (p *Plan) fill(findings []scanners.Finding, existing tickets.Issues, wantedID string) {
	needsWork := func(t tickets.Ticket) bool {
		issue, exists := existing.For(t)
		return !exists || (issue.Closed && p.ReopenClosed)
	}
	mapper := controls.Mapper{}
	takeBatch := func(start int) {
		p.Tickets = nil
		for _, f := range firstN(findings[start:], p.MaxItems) {
			ticket := ticketFor(mapper.Topic(f), f, p.Repository)
			ticket.Source, ticket.OtherIDs = p.source, f.IDs()[1:]
			p.Tickets = append(p.Tickets, ticket)
		}
		p.id, p.beyond = sum(encode(p)), len(findings)-start-len(p.Tickets)
	}
	for start := 0; start < len(findings); start += p.MaxItems {
		if takeBatch(start); p.id == wantedID || slices.ContainsFunc(p.Tickets, needsWork) {
			return
		}
	}
	takeBatch(0)
	p.beyond = 0
}

// addClosing adds the findings that are fixed, that the run lacks too, and whose issues are open.
func (p *Plan) addClosing(run *Run, fixed map[string]fixed, existing tickets.Issues) {
	present := idsOf(slices.Concat(run.Findings, run.Changes.NotRechecked))
	for _, id := range slices.Sorted(maps.Keys(fixed)) {
		t := tickets.Ticket{FindingID: id, Source: p.source, Title: tickets.NewLine("Fixed:", fixed[id].Place)}
		if issue, exists := existing.For(t); exists && !issue.Closed && !present[id] && len(p.Closing) < maxTickets {
			p.Closing = append(p.Closing, t)
		}
	}
}

// ticketFor writes the ticket for a finding of a topic, in the named repository.
func ticketFor(topic *controls.Topic, f scanners.Finding, repository string) tickets.Ticket {
	const maxPlaceLength = 120 // A title holds 255 characters.
	place := f.Rule + " in " + f.File
	if controls.KindOf(f) != scanners.Secret && f.Subject != "" && !strings.HasPrefix(f.Subject, "/") {
		place = f.Rule + " on " + f.Subject + " in " + f.File
	}
	place = reply.Clip(strings.ReplaceAll(place, "`", "'"), maxPlaceLength)

	body := []tickets.Line{
		tickets.NewLine(f.Scanner+" reports", f.Rule+": "+f.Title),
		tickets.NewLine("Repository:", repository),
		tickets.NewLine("Where:", describePlace(f)),
	}
	for _, id := range f.Controls {
		body = append(body, tickets.NewLine("SOC 2 "+id+": "+topic.Controls[id], ""))
	}
	for i, step := range adviceFor(topic, f).steps {
		body = append(body, tickets.NewLine(fmt.Sprintf("Step %d: %s", i+1, step.text), step.literal))
	}
	return tickets.Ticket{
		FindingID: f.ID,
		Severity:  f.Severity,
		Labels:    []string{tickets.Label, severityLabel(f.Severity)},
		Title:     tickets.NewLine(fmt.Sprintf("[%s] %s:", f.Severity, topic.Name), place),
		Body:      append(body, tickets.NewLine(Notice, "")),
	}
}

func severityLabel(severity string) string { return "severity:" + severity }

// labels returns the distinct labels of the plan's tickets, sorted.
func (p *Plan) labels() (all []string) {
	for _, t := range p.Tickets {
		all = append(all, t.Labels...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

var planIDPattern = lazy.Regexp(`^[0-9a-f]{64}$`)

// loadPlan returns the plan with an id, if a dry run of this repository made it, its file is unchanged, and it has a
// destination.
func (r *Repo) loadPlan(ctx context.Context, id string) (*Plan, error) {
	id = normalize(id)
	if !planIDPattern().MatchString(id) {
		return nil, errors.New("a plan's id is the 64 digits that a dry run of compliance_create_tickets gives")
	}
	planned, err := r.lastPlanEvent(id, stepPlanned)
	if err != nil {
		return nil, err
	}
	if planned == nil {
		return nil, policy.Refuse("no dry run of this repository has made that plan; " +
			"make one with compliance_create_tickets")
	}
	plan := &Plan{id: id, runID: planned.RunID}
	if err := r.readJSON(planned, pendingFile(id), plan); err != nil {
		return nil, fmt.Errorf("%w; make the dry run again", err)
	}
	if identity, _ := r.identity(ctx); identity != plan.Repository {
		return nil, policy.Refuse("that plan is for %q, and this repository is now %q; make the dry run again",
			plan.Repository, identity)
	}
	if !plan.Destination.IsNamed() {
		return nil, errors.New("that plan has no destination, so it cannot be filed; " +
			"make the dry run again with what its note asks for")
	}
	return plan, nil
}
