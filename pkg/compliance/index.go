package compliance

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// index returns index.md, the first page of a packet.
func (run *Run) index() []byte {
	var page strings.Builder
	fmt.Fprintf(&page, "# Audit packet for %s\n\n", reply.CodeSpan(run.Manifest.Repository))
	fmt.Fprintf(&page, "%s\n\n**%s**\n\n", run.Notice, run.summary())
	writeTable(&page, run.facts())
	run.writeScorecard(&page)
	run.writeScanners(&page)
	run.writeFindings(&page)
	page.WriteString("## Checking this packet\n\nmanifest.json has the SHA-256 of every other file. " +
		"`drawbridge compliance verify audit_packet.zip` checks them.\n")
	return []byte(page.String())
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
	if c := run.Changes; c.Since != "" {
		counts := fmt.Sprintf("%d new, %d fixed, %d not checked again", len(c.New), len(c.Fixed), len(c.NotRechecked))
		rows = append(rows, []string{"Since run " + c.Since, counts})
	}
	return rows
}

// writeScorecard writes the counts of findings, the coverage figures and the state of each control.
func (run *Run) writeScorecard(page *strings.Builder) {
	page.WriteString("## Scorecard\n\n")
	bySeverity, _ := run.counts()
	var counts []string
	for _, severity := range scanners.Severities {
		counts = append(counts, strconv.Itoa(bySeverity[severity]))
	}
	writeTable(page, [][]string{scanners.Severities, counts})

	coverage, roi := run.Coverage, run.ROI
	fmt.Fprintf(page, "Of %d SOC 2 controls, %g%% have findings. ", len(coverage.Controls), coverage.WithFindings)
	fmt.Fprintf(page, "The scanners that ran reach %g%%, and all of them together %g%%. ",
		coverage.Potential, coverage.Full)
	page.WriteString("A control with no findings is not thereby met.\n\n")
	fmt.Fprintf(page, "Finding this by hand is estimated at %g hours, and likely %g.\n\n", roi.Conservative, roi.Likely)

	rows := [][]string{{"Control", "About", "State", "Findings", "Why"}}
	for _, c := range coverage.Controls {
		rows = append(rows, []string{c.ID, c.Title, c.State, strconv.Itoa(c.Findings), strings.Join(c.Reasons, " ")})
	}
	writeTable(page, rows)
}

// writeScanners writes each scanner's status, and what was not checked.
func (run *Run) writeScanners(page *strings.Builder) {
	statuses := [][]string{{"Scanner", "Version", "Status", "Files checked", "Note"}}
	gaps := [][]string{{"Scanner", "File", "Reason"}}
	for _, s := range run.Statuses {
		row := []string{s.Scanner, optionalCode(s.Version), s.Status, strconv.Itoa(s.Checked), optionalCode(s.Reason)}
		statuses = append(statuses, row)
		for _, gap := range s.Gaps {
			gaps = append(gaps, []string{s.Scanner, optionalCode(gap.File), reply.CodeSpan(gap.Reason)})
		}
	}
	page.WriteString("## Scanners\n\n")
	writeTable(page, statuses)
	writeList(page, "Not checked", "manifest.json", gaps)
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
			waived = append(waived, append(row, f.Waiver))
		}
	}
	writeList(page, "Findings", "findings.json", standing)
	writeList(page, "Waived in the repository", "findings.json", waived)
}

// writeList writes a section with one table, unless the table has only its heading. A long table is cut, with a note
// that fullFile has all of it.
func writeList(page *strings.Builder, title, fullFile string, rows [][]string) {
	const maxListed = 200
	count := len(rows) - 1
	if count == 0 {
		return
	}
	page.WriteString("## " + title + "\n\n")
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
