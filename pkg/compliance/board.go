package compliance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/tickets"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// A Board is all that the dashboard shows. dashboard/types.d.ts mirrors it.
type Board struct {
	RepoPath string `json:"repoPath"`
	Notice   string `json:"notice"`
	// Problem says why the latest run cannot be shown. An earlier one is then shown in its place, if one can be.
	Problem  string             `json:"problem,omitempty"`
	Report   *Report            `json:"report,omitempty"`
	Started  time.Time          `json:"started,omitzero"`
	Statuses []scanners.Status  `json:"statuses"`
	Manifest Manifest           `json:"manifest"`
	Controls []controls.Control `json:"controls"`
	// Each row of Findings and Fixed is a finding's line followed by indexes into Texts. That keeps 10,000 findings
	// to about a megabyte.
	Texts    []string `json:"texts"`
	Findings [][]int  `json:"findings"`
	// Total counts the run's findings, of which Findings may hold only the worst.
	Total int     `json:"total"`
	Fixed [][]int `json:"fixed"`
	// Tickets are by the ids of their findings.
	Tickets  map[string]FiledTicket `json:"tickets"`
	Trackers []Tracker              `json:"trackers"`
	Chain    audit.Report           `json:"chain"`
	Log      []Logged               `json:"log"`
}

// A Tracker says where tickets would go by default.
type Tracker struct {
	Target  string `json:"target"`
	Project string `json:"project"`
	// Off says why tickets cannot be filed there, if they cannot.
	Off string `json:"off,omitempty"`
}

// Logged is an entry of the audit chain about this repository.
type Logged struct {
	Seq    int64  `json:"seq"`
	Time   string `json:"time"`
	Step   string `json:"step"`
	Detail string `json:"detail"`
	Hash   string `json:"hash"`
}

// Board returns the dashboard's data: the latest run, the trackers, and the repository's latest steps.
func (r *Repo) Board(ctx context.Context) (Board, error) {
	b := Board{
		RepoPath: r.place.Path,
		Notice:   Notice,
		Chain:    audit.Verify(ctx, audit.Dir(r.policy.Home)),
		Trackers: r.trackers(ctx),
	}
	for _, id := range slices.Backward(r.runIDs()) {
		err := r.addRun(ctx, &b, id)
		if err == nil {
			break
		}
		b.Problem = cmp.Or(b.Problem, err.Error())
	}
	l, err := r.loadLedger()
	if err != nil {
		return b, err
	}
	b.Tickets = l.Tickets
	b.Log, err = r.latestSteps()
	return b, err
}

// trackers describes each kind of tracker as it is set up for the repository.
func (r *Repo) trackers(ctx context.Context) []Tracker {
	_, remote := r.identity(ctx)
	var trackers []Tracker
	for _, target := range []string{tickets.GitHub, tickets.Jira} {
		destination, _ := tickets.Locate(target, "", remote) // If it has no project, the person can name one.
		tracker := Tracker{Target: target, Project: destination.Project}
		if err := tickets.CheckCredentials(target); err != nil {
			tracker.Off = err.Error()
		}
		trackers = append(trackers, tracker)
	}
	return trackers
}

// addRun puts a run's report on the board, and its findings if it has ended.
func (r *Repo) addRun(ctx context.Context, b *Board, id string) error {
	report, err := r.Get(ctx, id, 0, Page{Limit: 1}, nil)
	if err != nil {
		return err
	}
	if report.Results != nil {
		run, err := r.loadRun(report.RunID)
		if err != nil {
			return err
		}
		b.setRun(run)
	}
	b.Report = &report
	return nil
}

// latestSteps returns the repository's latest entries on the audit chain, oldest first.
func (r *Repo) latestSteps() ([]Logged, error) {
	const maxEntries = 100
	events, err := r.events(`"kind":"`+audit.KindEvidence+`"`, maxEntries, r.isOwn, allSteps...)
	var log []Logged
	for _, e := range events {
		log = append(log, Logged{
			Seq:    e.entry.Seq,
			Time:   e.entry.Time,
			Step:   e.entry.Tool,
			Detail: e.detail(),
			Hash:   e.entry.Hash,
		})
	}
	return log, err
}

// detail says in a few words what the event is about.
func (e event) detail() string {
	switch {
	case e.Issue != nil:
		return e.Issue.URL
	case e.FindingID != "":
		return "finding " + e.FindingID
	case e.Approval != nil:
		return fmt.Sprintf("plan %.12s, by %s", e.PlanID, e.Approval.By)
	case e.PlanID != "":
		return fmt.Sprintf("plan %.12s", e.PlanID)
	}
	return cmp.Or(e.Error, "run "+e.RunID)
}

// setRun puts a finished run's findings, controls and scanner statuses on the board.
func (b *Board) setRun(run *Run) {
	const maxRows, maxGaps = 50_000, 200
	b.Started = run.Started
	b.Manifest = run.Manifest
	for _, control := range run.Coverage.Controls {
		control.Checks = nil // They are many, and the packet has them.
		b.Controls = append(b.Controls, control)
	}
	b.Total = len(run.Findings)
	for _, status := range run.Statuses {
		status.Gaps = firstN(status.Gaps, maxGaps)
		b.Statuses = append(b.Statuses, status)
	}
	states := map[string]string{}
	for _, id := range run.Changes.New {
		states[id] = "new"
	}
	table := textTable{indexes: map[string]int{}}
	for _, f := range firstN(run.Findings, maxRows) {
		b.Findings = append(b.Findings, table.row(f, states[f.ID]))
	}
	for _, f := range firstN(run.Changes.Fixed, maxRows) {
		b.Fixed = append(b.Fixed, table.row(f, states[f.ID]))
	}
	b.Texts = table.texts
}

// A textTable holds each distinct text of the board's findings once.
type textTable struct {
	texts   []string
	indexes map[string]int
}

// row returns a finding as its line followed by indexes into the table. unpack in dashboard/findings.js reads the
// columns in this order.
func (t *textTable) row(f scanners.Finding, state string) []int {
	controlIDs := strings.Join(f.Controls, " ")
	columns := []string{
		f.Severity, f.Scanner, f.Rule, f.Title, f.File, f.Subject, controlIDs, f.Commit, f.Waiver, state, f.ID,
	}
	row := []int{f.Line}
	for _, text := range columns {
		if _, known := t.indexes[text]; !known {
			t.indexes[text] = len(t.texts)
			t.texts = append(t.texts, text)
		}
		row = append(row, t.indexes[text])
	}
	return row
}

// JSON returns the board as JSON that is safe inside an HTML script element.
func (b Board) JSON() ([]byte, error) {
	return json.Marshal(b, jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true), jsontext.AllowInvalidUTF8(true))
}

// BoardJSON returns the JSON of the board for the repository at a path as the model gave it.
func (s *Service) BoardJSON(ctx context.Context, path string) ([]byte, error) {
	repo, err := s.Repo(path)
	if err != nil {
		return nil, err
	}
	board, err := repo.Board(ctx)
	if err != nil {
		return nil, err
	}
	return board.JSON()
}
