package compliance

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// index returns index.md, the first page of a packet.
func (run *Run) index() []byte {
	var page strings.Builder
	fmt.Fprintf(&page, "# Audit packet for %s\n\n", reply.CodeSpan(run.Manifest.Repository))
	run.writeScope(&page)
	run.writeScorecard(&page)
	run.writeScanners(&page)
	run.writeControls(&page)
	run.writeFindings(&page)
	run.writeChecks(&page)
	page.WriteString("## Checking this packet\n\nmanifest.json has the SHA-256 of every other file. " +
		"`drawbridge compliance verify audit_packet.zip` checks them.\n")
	return []byte(page.String())
}

// writeScope writes what the scan has covered, and what it has not.
func (run *Run) writeScope(page *strings.Builder) {
	assessed := 0
	for _, c := range run.Coverage.Controls {
		if c.Findings > 0 || c.State == controls.Failing || c.State == controls.Passing {
			assessed++
		}
	}
	page.WriteString(
		"## Scope\n\nThis is a scan of one repository's files for secrets, for dependencies with known flaws, " +
			"and for unsafe definitions of infrastructure. ",
	)
	fmt.Fprintf(page, "It assesses %d of SOC 2's 61 criteria, each only in part. ", assessed)
	if slices.ContainsFunc(run.Statuses, func(s scanners.Status) bool { return s.TakenFrom != nil }) {
		page.WriteString("Application code was analysed only as far as the reports that were taken in go. ")
	} else {
		page.WriteString("Application code was not analysed. ")
	}
	page.WriteString(
		"Running systems, container images, remote Terraform modules, people and procedures were not examined.\n\n",
	)
	fmt.Fprintf(page, "%s\n\n", run.Notice)
	writeTable(page, run.facts())
}

// facts returns the rows of the table that says what was scanned, and when.
func (run *Run) facts() [][]string {
	manifest := run.Manifest
	rows := [][]string{
		{"Run", run.ID},
		{"Scanned", run.Started.Format(time.DateTime) + " UTC"},
		{"Excluded", reply.CodeSpan(strings.Join(manifest.Excluded, ", "))},
	}
	if manifest.Included != nil {
		rows = append(rows, []string{"Limited to", reply.CodeSpan(strings.Join(manifest.Included, ", "))})
	}
	if manifest.Commit != "" {
		rows = append(rows, []string{"Commit", reply.CodeSpan(manifest.Commit) + ", with any uncommitted changes"})
	}
	history := "not scanned"
	if manifest.History {
		history = "asked for"
	}
	rows = append(rows, []string{"Git history", history})
	for _, status := range run.Statuses {
		for _, d := range status.Databases {
			age := reply.Count(int(run.Started.Sub(d.Fetched)/statefile.Day), "day")
			rows = append(
				rows,
				[]string{
					"Advisories for " + d.Ecosystem,
					"Fetched on " + d.Fetched.Format(time.DateOnly) + ", " + age + " old",
				},
			)
		}
	}
	if c := run.Changes; c.Since != "" {
		counts := fmt.Sprintf("%d new, %d fixed, %d not checked again", len(c.New), len(c.Fixed), len(c.NotRechecked))
		rows = append(rows, []string{"Since run " + c.Since, counts})
	}
	return rows
}

// writeScorecard writes the counts of findings and of criteria.
func (run *Run) writeScorecard(page *strings.Builder) {
	fmt.Fprintf(page, "## Result\n\n**%s**\n\n", run.summary())
	bySeverity, _ := run.counts()
	var counts []string
	for _, severity := range scanners.Severities {
		counts = append(counts, strconv.Itoa(bySeverity[severity]))
	}
	writeTable(page, [][]string{scanners.Severities, counts})

	states := []string{controls.Failing, controls.Passing, controls.NotAssessed}
	counts = nil
	for _, state := range states {
		counts = append(counts, fmt.Sprint(run.Coverage.Count(state), " of 61"))
	}
	if run.Coverage.Count(controls.NotAssessed) > 0 { // A run of the first release has other states.
		writeTable(page, [][]string{states, counts})
	}
}

// writeScanners writes each scanner's status, and what was not checked.
func (run *Run) writeScanners(page *strings.Builder) {
	statuses := [][]string{{"Scanner", "Version", "Status", "Files checked", "Note"}}
	gaps := [][]string{{"Scanner", "File", "Reason"}}
	for _, s := range run.Statuses {
		row := []string{s.Scanner, optionalCode(s.Version), s.Status, strconv.Itoa(s.Checked), optionalCode(noteOn(s))}
		statuses = append(statuses, row)
		for _, gap := range s.Gaps {
			gaps = append(gaps, []string{s.Scanner, optionalCode(gap.File), reply.CodeSpan(gap.Reason)})
		}
	}
	page.WriteString("## Scanners\n\n")
	writeTable(page, statuses)
	writeList(page, "## Not checked", "manifest.json", gaps)
}

// noteOn returns what an auditor should know of how a scanner came to its verdict.
func noteOn(s scanners.Status) string {
	notes := []string{s.Reason}
	if !s.VerdictOf.IsZero() {
		notes = append(notes, "it last ran on "+s.VerdictOf.Format(time.DateOnly)+", on the same files")
	}
	if s.TakenFrom != nil {
		notes = append(notes, "Drawbridge did not run it, and took in "+strings.Join(s.TakenFrom, " and "))
	}
	if s.Unregistered > 0 {
		notes = append(notes, "no advisories exist for "+reply.Count(s.Unregistered, "package")+" from no registry")
	}
	return strings.TrimPrefix(strings.Join(notes, "; "), "; ")
}

// writeFindings writes the standing findings, and then the waived ones.
func (run *Run) writeFindings(page *strings.Builder) {
	standing := [][]string{{"Severity", "Finding", "Where", "Controls"}}
	waived := [][]string{{"Severity", "Finding", "Where", "Waived by"}}
	for _, f := range run.Findings {
		row := []string{f.Severity, reply.CodeSpan(f.Rule + ": " + f.Title), reply.CodeSpan(describePlace(f))}
		if f.Waiver == "" {
			standing = append(standing, append(row, strings.Join(f.Controls, ", ")))
		} else {
			waived = append(waived, append(row, reply.CodeSpan(f.Waiver)))
		}
	}
	writeList(page, "## Findings", findingsFile, standing)
	writeList(page, "## Waived or accepted", findingsFile, waived)
}

// writeList writes a section with one table, unless the table has only its heading. A long table is cut, with a note
// that fullFile has all of it.
func writeList(page *strings.Builder, title, fullFile string, rows [][]string) {
	const maxListed = 200
	count := len(rows) - 1
	if count == 0 {
		return
	}
	page.WriteString(title + "\n\n")
	writeTable(page, firstN(rows, 1+maxListed))
	if count > maxListed {
		fmt.Fprintf(page, "These are the first %d of %d. %s has all.\n\n", maxListed, count, fullFile)
	}
}

// optionalCode returns text as a Markdown code span, or "" for no text.
func optionalCode(text string) string {
	if text == "" {
		return ""
	}
	return reply.CodeSpan(text)
}

// describePlace returns a finding's file and line, followed by its commit and its subject if it has them.
func describePlace(f scanners.Finding) string {
	place := fmt.Sprintf("%s:%d", f.File, f.Line)
	if f.Commit != "" {
		place += fmt.Sprintf(" in commit %.12s", f.Commit)
	}
	if f.Subject != "" {
		place += " (" + f.Subject + ")"
	}
	return place
}

// writeTable writes a Markdown table. The first row is its heading.
func writeTable(page *strings.Builder, rows [][]string) {
	// A backslash in front of a pipe would undo the pipe's escape, so a space is put between them.
	escapePipes := strings.NewReplacer(`\|`, `\ \|`, "|", `\|`)
	for i, row := range rows {
		for _, cell := range row {
			fmt.Fprintf(page, "| %s ", escapePipes.Replace(cell))
		}
		page.WriteString("|\n")
		if i == 0 {
			page.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	page.WriteString("\n")
}
