package compliance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// The states of a scan or an execution.
const (
	Running   = "running"
	Completed = "completed"
)

// listRoom is how many bytes of a reply its main list may take.
const listRoom = 28_000

// A Report is a run as a reply holds it.
type Report struct {
	RunID    string `json:"runId"`
	Status   string `json:"status"`
	Complete bool   `json:"complete"`
	Summary  string `json:"summary"`
	*Results
}

// Results are those of a run that has ended. The counts leave waived findings out.
type Results struct {
	CountsBySeverity map[string]int    `json:"countsBySeverity"`
	CountsByScanner  map[string]int    `json:"countsByScanner"`
	Waived           int               `json:"waived"`
	Statuses         []ListedStatus    `json:"scannerStatuses"`
	Coverage         controls.Coverage `json:"controlCoverage"`
	ROI              ROI               `json:"roiEstimate"`
	Changes          *ListedChanges    `json:"changes,omitempty"`
	Findings         []ListedFinding   `json:"findings"`
	NextOffset       int               `json:"nextOffset,omitzero"`
	Manifest         Manifest          `json:"manifest"`
	Tickets          *Execution        `json:"tickets,omitempty"`
	Folder           string            `json:"folder"`
	Notice           string            `json:"notice"`
}

// A ListedStatus has the first few gaps.
type ListedStatus struct {
	scanners.Status
	MoreGaps int `json:"moreNotChecked,omitzero"`
}

// A ListedFinding says whether the run before lacked it.
type ListedFinding struct {
	scanners.Finding
	IsNew bool `json:"new,omitzero"`
}

// ListedChanges names the first few that were fixed.
type ListedChanges struct {
	Since        string   `json:"since"`
	New          int      `json:"new"`
	Fixed        int      `json:"fixed"`
	NotRechecked int      `json:"notRechecked,omitzero"`
	FirstFixed   []string `json:"firstFixed,omitempty"`
}

// A Page picks findings. Severity is the least that they have.
type Page struct {
	Severity      string
	Limit, Offset int
}

func stillRunning(id, doing string) Report {
	return Report{
		RunID:   id,
		Status:  Running,
		Summary: "The scan goes on (" + doing + "); compliance_get_run with wait gives its result.",
	}
}

// Get waits for a run for as long as it is told to, and reports on it.
func (r *Repo) Get(ctx context.Context, id string, wait time.Duration, page Page, progress Progress) (Report, error) {
	id, err := r.pick(id)
	if err != nil {
		return Report{}, err
	} else if doing := r.running(ctx, r.marker(id), wait, progress); doing != "" {
		return stillRunning(id, doing), nil
	}
	run, err := r.load(id)
	if err != nil {
		return Report{}, err
	}
	report := run.report(page)
	if report.Tickets, err = r.execution(ctx, id, wait, progress); report.Tickets != nil {
		const few = 20
		report.Tickets = report.Tickets.first(few)
	}
	return report, err
}

// AtLeast counts the findings of a severity or worse that are not waived.
func (r *Results) AtLeast(severity string) (n int) {
	for _, level := range scanners.Severities[:scanners.Rank(severity)+1] {
		n += r.CountsBySeverity[level]
	}
	return n
}

func (run *Run) report(page Page) Report {
	const usualLimit, fewGaps, fewFixed = 40, 5, 10
	r := &Results{
		CountsBySeverity: map[string]int{},
		CountsByScanner:  map[string]int{},
		Waived:           len(run.Findings) - len(run.Standing()),
		Coverage:         run.Coverage,
		ROI:              run.ROI,
		Manifest:         run.Manifest,
		Folder:           run.folder,
		Notice:           run.Notice,
	}
	r.Coverage.Controls, r.Manifest.Policy.AllowedCommands = nil, nil
	for _, severity := range scanners.Severities {
		r.CountsBySeverity[severity] = 0
	}
	for _, s := range run.Statuses {
		if s.Ran() { // a zero would read as clean
			r.CountsByScanner[s.Scanner] = 0
		}
		more := max(len(s.Gaps)-fewGaps, 0)
		s.Gaps, s.Started = s.Gaps[:len(s.Gaps)-more], nil
		r.Statuses = append(r.Statuses, ListedStatus{s, more})
	}
	for _, f := range run.Standing() {
		r.CountsBySeverity[f.Severity]++
		r.CountsByScanner[f.Scanner]++
	}
	if c := run.Changes; c.Since != "" {
		r.Changes = &ListedChanges{
			Since:        c.Since,
			New:          len(c.New),
			Fixed:        len(c.Fixed),
			NotRechecked: len(c.NotRechecked),
		}
		for _, f := range c.Fixed[:min(len(c.Fixed), fewFixed)] {
			r.Changes.FirstFixed = append(r.Changes.FirstFixed, reply.Clip(f.Rule+" in "+f.File, 200))
		}
	}
	picked := slices.DeleteFunc(slices.Clone(run.Findings), func(f scanners.Finding) bool {
		return page.Severity != "" && scanners.Rank(f.Severity) > scanners.Rank(page.Severity)
	})
	for i, room := page.Offset, listRoom; i < len(picked); i++ {
		listed := ListedFinding{picked[i], slices.Contains(run.Changes.New, picked[i].ID)}
		listed.CWEs = nil
		if room -= reply.JSONSize(
			listed,
		); len(r.Findings) == cmp.Or(page.Limit, usualLimit) ||
			room < 0 && r.Findings != nil {
			r.NextOffset = i
			break
		}
		r.Findings = append(r.Findings, listed)
	}
	return Report{run.ID, Completed, run.Complete, run.summary(), r}
}

// summary never lets what was not checked pass for clean.
func (run *Run) summary() string {
	var ran, short []string
	for _, s := range run.Statuses {
		if s.Ran() {
			ran = append(ran, s.Scanner)
		}
		if isShort(s) {
			short = append(short, s.Scanner+": "+s.Status)
		}
	}
	said := fmt.Sprintf("%s from %s", reply.Count(len(run.Standing()), "finding"), strings.Join(ran, ", "))
	if ran == nil {
		said = "Nothing was checked"
	}
	if waived := len(run.Findings) - len(run.Standing()); waived > 0 {
		said += fmt.Sprintf(", and %d waived", waived)
	}
	if short != nil {
		return fmt.Sprintf("%s. The scan is incomplete (%s), so there may be more.", said, strings.Join(short, "; "))
	}
	return said + "."
}
