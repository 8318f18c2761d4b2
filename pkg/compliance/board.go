package compliance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	// Problem is why there is no run, unless there simply has been none.
	Problem  string             `json:"problem,omitempty"`
	Report   *Report            `json:"report,omitempty"`
	Started  time.Time          `json:"started,omitzero"`
	Statuses []scanners.Status  `json:"statuses"`
	Manifest Manifest           `json:"manifest"`
	Controls []controls.Control `json:"controls"`
	// A finding is a row of indexes into Texts, apart from its line. That keeps 10,000 under a megabyte.
	Texts    []string     `json:"texts"`
	Findings [][]int      `json:"findings"`
	Total    int          `json:"total"`
	Fixed    [][]int      `json:"fixed"`
	Trackers []Tracker    `json:"trackers"`
	Chain    audit.Report `json:"chain"`
	Log      []Logged     `json:"log"`
}

// A Tracker says where tickets would go, or why they cannot.
type Tracker struct {
	Target  string `json:"target"`
	Project string `json:"project"`
	Off     string `json:"off,omitempty"`
}

// Logged is an entry of the audit chain about this repository.
type Logged struct {
	Seq    int64  `json:"seq"`
	Time   string `json:"time"`
	Step   string `json:"step"`
	Detail string `json:"detail"`
	Hash   string `json:"hash"`
}

// Board describes the latest run.
func (r *Repo) Board(ctx context.Context) (Board, error) {
	const mostEntries = 100
	b := Board{RepoPath: r.place.Path, Notice: Notice, Chain: audit.Verify(ctx, audit.Dir(r.policy.Home))}
	_, remote := r.identity(ctx)
	for _, target := range []string{tickets.GitHub, tickets.Jira} {
		d, _ := tickets.Locate(target, "", remote) // the person can name the project
		t := Tracker{Target: target, Project: d.Project}
		if err := tickets.CanSignIn(target); err != nil {
			t.Off = err.Error()
		}
		b.Trackers = append(b.Trackers, t)
	}
	report, err := r.Get(ctx, "", 0, Page{Limit: 1}, nil)
	var run *Run
	if err == nil && report.Results != nil {
		run, err = r.load(report.RunID)
	}
	if err == nil {
		b.Report = &report
	} else if !errors.Is(err, ErrNoRun) {
		b.Problem = err.Error()
	}
	if run != nil && err == nil {
		b.show(run)
	}
	entries, err := r.events(
		`"kind":"`+audit.KindEvidence+`"`,
		mostEntries,
		r.isOwn,
		stepBegun,
		stepScanned,
		stepPacket,
		stepExported,
		stepPlanned,
		stepApproved,
		stepFiling,
		stepTicket,
		stepFiled,
	)
	for _, e := range entries {
		b.Log = append(b.Log, Logged{e.entry.Seq, e.entry.Time, e.entry.Tool, e.detail(), e.entry.Hash})
	}
	return b, err
}

func (e event) detail() string {
	switch {
	case e.Issue != nil:
		return e.Issue.URL
	case e.Approval != nil:
		return fmt.Sprintf("plan %.12s, by %s", e.PlanID, e.Approval.By)
	case e.PlanID != "":
		return fmt.Sprintf("plan %.12s", e.PlanID)
	}
	return cmp.Or(e.Error, "run "+e.RunID)
}

func (b *Board) show(run *Run) {
	const mostRows, mostGaps = 50_000, 200
	b.Started, b.Manifest, b.Controls, b.Total = run.Started, run.Manifest, run.Coverage.Controls, len(run.Findings)
	for _, s := range run.Statuses {
		s.Gaps = s.Gaps[:min(len(s.Gaps), mostGaps)]
		b.Statuses = append(b.Statuses, s)
	}
	indexes, states := map[string]int{}, map[string]string{}
	for _, id := range run.Changes.New {
		states[id] = "new"
	}
	rows := func(findings []scanners.Finding) (all [][]int) {
		for _, f := range findings[:min(len(findings), mostRows)] {
			row := []int{f.Line}
			for _, words := range []string{f.Severity, f.Scanner, f.Rule, f.Title, f.File, f.Subject, strings.Join(f.Controls, " "), f.Commit, f.Waiver, states[f.ID]} {
				if _, known := indexes[words]; !known {
					indexes[words], b.Texts = len(b.Texts), append(b.Texts, words)
				}
				row = append(row, indexes[words])
			}
			all = append(all, row)
		}
		return all
	}
	b.Findings, b.Fixed = rows(run.Findings), rows(run.Changes.Fixed)
}

// JSON can stand inside a script element.
func (b Board) JSON() ([]byte, error) {
	return json.Marshal(b, jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true), jsontext.AllowInvalidUTF8(true))
}
