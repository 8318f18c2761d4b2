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

// The states of a scan or a filing. Only a filing can be Stopped, and it can then be resumed.
const (
	Running   = "running"
	Completed = "completed"
	Stopped   = "stopped"
)

// listBudget is the room for a reply's main list. The rest of the reply is kept for statuses, figures and tickets.
const listBudget reply.Budget = 28_000

// A Report describes a run in a reply. Results is nil while the run is going on.
type Report struct {
	RunID    string `json:"runId"`
	Status   string `json:"status"`
	Complete bool   `json:"complete"`
	Summary  string `json:"summary"`
	*Results
}

// Results describe a run that has ended, with one page of its findings. The counts leave waived findings out.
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

// A ListedStatus is a scanner's status with only its first few gaps, and a count of the others.
type ListedStatus struct {
	scanners.Status
	MoreGaps int `json:"moreNotChecked,omitzero"`
}

// A ListedFinding is a finding, and whether it is new since the previous run.
type ListedFinding struct {
	scanners.Finding
	IsNew bool `json:"new,omitzero"`
	// Path is the file as other tools take it, if File, which starts at the repository, is not that.
	Path string `json:"path,omitempty"`
}

// ListedChanges counts the changes since the previous run, and names the first few findings that were fixed.
type ListedChanges struct {
	Since        string   `json:"since"`
	New          int      `json:"new"`
	Fixed        int      `json:"fixed"`
	NotRechecked int      `json:"notRechecked,omitzero"`
	FirstFixed   []string `json:"firstFixed,omitempty"`
}

// A Page picks the findings for a Report. The zero Page is the first, with findings of every severity.
type Page struct {
	// Severity, if set, is the least severity to list.
	Severity      string
	Limit, Offset int
}

// runningReport returns the report on a scan that has not ended.
func runningReport(runID, activity string) Report {
	return Report{
		RunID:   runID,
		Status:  Running,
		Summary: "The scan goes on (" + activity + "); compliance_get_run with wait gives its result.",
	}
}

// Get reports on a run and on the latest filing of its tickets, after waiting up to wait for each to end. An empty
// runID means the latest run.
func (r *Repo) Get(
	ctx context.Context, runID string, wait time.Duration, page Page, progress Progress,
) (Report, error) {
	const maxIssues = 20
	runID, err := r.resolveRunID(runID)
	if err != nil {
		return Report{}, err
	}
	if activity := r.awaitJob(ctx, r.runMarker(runID), wait, progress); activity != "" {
		return runningReport(runID, activity), nil
	}
	run, err := r.loadRun(runID)
	if err != nil {
		return Report{}, err
	}
	report := run.report(page, r.show())
	execution, err := r.runExecution(ctx, runID, wait, progress)
	if execution != nil {
		report.Tickets = execution.shortened(maxIssues)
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

// report describes a finished run, with one page of its findings.
func (run *Run) report(page Page, show func(file string) string) Report {
	results := &Results{
		Waived:   run.waivedCount(),
		Statuses: run.listStatuses(),
		Coverage: run.Coverage,
		ROI:      run.ROI,
		Changes:  run.Changes.list(),
		Manifest: run.Manifest,
		Folder:   run.folder,
		Notice:   run.Notice,
	}
	results.CountsBySeverity, results.CountsByScanner = run.counts()
	results.Findings, results.NextOffset = run.listFindings(page, show)
	// These two are long, and the packet has them.
	results.Coverage.Controls = nil
	results.Manifest.Policy.AllowedCommands = nil
	return Report{RunID: run.ID, Status: Completed, Complete: run.Complete, Summary: run.summary(), Results: results}
}

// counts returns the numbers of findings that are not waived. A scanner that did not run gets no zero, which would read
// as clean.
func (run *Run) counts() (bySeverity, byScanner map[string]int) {
	bySeverity, byScanner = map[string]int{}, map[string]int{}
	for _, severity := range scanners.Severities {
		bySeverity[severity] = 0
	}
	for _, status := range run.Statuses {
		if status.Ran() {
			byScanner[status.Scanner] = 0
		}
	}
	for _, f := range run.Standing() {
		bySeverity[f.Severity]++
		byScanner[f.Scanner]++
	}
	return bySeverity, byScanner
}

// listStatuses returns the scanners' statuses, shortened for a reply.
func (run *Run) listStatuses() []ListedStatus {
	const maxGaps = 5
	var listed []ListedStatus
	for _, status := range run.Statuses {
		moreGaps := max(len(status.Gaps)-maxGaps, 0)
		status.Gaps = firstN(status.Gaps, maxGaps)
		status.Started = nil
		listed = append(listed, ListedStatus{Status: status, MoreGaps: moreGaps})
	}
	return listed
}

// list returns the changes, shortened for a reply, or nil if there was no run to compare with.
func (c Changes) list() *ListedChanges {
	const maxFixed, maxLength = 10, 200
	if c.Since == "" {
		return nil
	}
	listed := &ListedChanges{Since: c.Since, New: len(c.New), Fixed: len(c.Fixed), NotRechecked: len(c.NotRechecked)}
	for _, f := range firstN(c.Fixed, maxFixed) {
		listed.FirstFixed = append(listed.FirstFixed, reply.Clip(f.Rule+" in "+f.File, maxLength))
	}
	return listed
}

// listFindings returns one page of the findings, and the offset of the next page, which is 0 if there is none.
func (run *Run) listFindings(page Page, show func(file string) string) (listed []ListedFinding, nextOffset int) {
	const defaultLimit = 40
	matching := slices.DeleteFunc(slices.Clone(run.Findings), func(f scanners.Finding) bool {
		return page.Severity != "" && scanners.Rank(f.Severity) > scanners.Rank(page.Severity)
	})
	fromOffset := func(yield func(ListedFinding) bool) {
		for _, f := range matching[min(page.Offset, len(matching)):] {
			f.CWEs, f.Aliases, f.Kind, f.EndLine, f.TwinOf = nil, nil, "", 0, ""
			one := ListedFinding{Finding: f, IsNew: slices.Contains(run.Changes.New, f.ID)}
			if path := show(f.File); path != f.File {
				one.Path = path
			}
			if !yield(one) {
				return
			}
		}
	}
	listed, hasMore := reply.Page(fromOffset, listBudget, cmp.Or(page.Limit, defaultLimit))
	if hasMore {
		nextOffset = page.Offset + len(listed)
	}
	return listed, nextOffset
}

// summary describes the run in a sentence or two. It never lets what was not checked pass for clean.
func (run *Run) summary() string {
	var ran, incomplete []string
	for _, status := range run.Statuses {
		if status.Ran() {
			ran = append(ran, status.Scanner)
		}
		if status.LeftUnchecked() {
			incomplete = append(incomplete, status.Scanner+": "+status.Status)
		}
	}
	text := "Nothing was checked"
	if ran != nil {
		text = fmt.Sprintf("%s from %s", reply.Count(len(run.Standing()), "finding"), strings.Join(ran, ", "))
	}
	if waived := run.waivedCount(); waived > 0 {
		text += fmt.Sprintf(", and %d waived", waived)
	}
	if incomplete != nil {
		text += fmt.Sprintf(". The scan is incomplete (%s), so there may be more", strings.Join(incomplete, "; "))
	}
	return text + "."
}
