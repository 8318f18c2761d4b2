package compliance

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// index is a packet's first page.
func (run *Run) index() []byte {
	const mostListed = 200
	var page strings.Builder
	m, counts := run.Manifest, run.report(Page{Limit: 1}).CountsBySeverity
	codes := func(all []string) string { return reply.CodeSpan(strings.Join(all, ", ")) }
	fmt.Fprintf(
		&page,
		"# Audit packet for %s\n\n%s\n\n**%s**\n\n",
		reply.CodeSpan(m.Repository),
		run.Notice,
		run.summary(),
	)
	facts := [][]string{
		{"Run", run.ID},
		{"Scanned", run.Started.Format(time.DateTime) + " UTC"},
		{"Excluded", codes(m.Excluded)},
	}
	if m.Included != nil {
		facts = append(facts, []string{"Limited to", codes(m.Included)})
	}
	if m.Commit != "" {
		facts = append(facts, []string{"Commit", reply.CodeSpan(m.Commit) + ", with any uncommitted changes"})
	}
	facts = append(facts, []string{"Git history", map[bool]string{true: "asked for", false: "not scanned"}[m.History]})
	if c := run.Changes; c.Since != "" {
		facts = append(
			facts,
			[]string{
				"Since run " + c.Since,
				fmt.Sprintf("%d new, %d fixed, %d not checked again", len(c.New), len(c.Fixed), len(c.NotRechecked)),
			},
		)
	}
	table(&page, facts)

	page.WriteString("## Scorecard\n\n")
	var numbers []string
	for _, severity := range scanners.Severities {
		numbers = append(numbers, strconv.Itoa(counts[severity]))
	}
	table(&page, [][]string{scanners.Severities, numbers})
	fmt.Fprintf(
		&page,
		"Of %d SOC 2 controls, %g%% have findings. The scanners that ran reach %g%%, and all of them together %g%%. "+
			"A control with no findings is not thereby met.\n\nFinding this by hand is estimated at %g hours, and likely %g.\n\n",
		len(
			run.Coverage.Controls,
		),
		run.Coverage.WithFindings,
		run.Coverage.Potential,
		run.Coverage.Full,
		run.ROI.Conservative,
		run.ROI.Likely,
	)
	rows := [][]string{{"Control", "About", "State", "Findings", "Why"}}
	for _, c := range run.Coverage.Controls {
		rows = append(rows, []string{c.ID, c.Title, c.State, strconv.Itoa(c.Findings), strings.Join(c.Reasons, " ")})
	}
	table(&page, rows)

	page.WriteString("## Scanners\n\n")
	rows, gaps := [][]string{
		{"Scanner", "Version", "Status", "Files checked", "Note"},
	}, [][]string{
		{"Scanner", "File", "Reason"},
	}
	for _, s := range run.Statuses {
		rows = append(
			rows,
			[]string{s.Scanner, optionalCode(s.Version), s.Status, strconv.Itoa(s.Checked), optionalCode(s.Reason)},
		)
		for _, gap := range s.Gaps {
			gaps = append(gaps, []string{s.Scanner, optionalCode(gap.File), reply.CodeSpan(gap.Reason)})
		}
	}
	table(&page, rows)

	section := func(title, whole string, rows [][]string) {
		if len(rows) > 1 {
			page.WriteString("## " + title + "\n\n")
			table(&page, rows[:min(len(rows), mostListed+1)])
		}
		if len(rows) > mostListed+1 {
			fmt.Fprintf(&page, "These are the first %d of %d. %s has all.\n\n", mostListed, len(rows)-1, whole)
		}
	}
	standing, waived := [][]string{
		{"Severity", "Finding", "Where", "Controls"},
	}, [][]string{
		{"Severity", "Finding", "Where", "Waived by"},
	}
	for _, f := range run.Findings {
		row := []string{f.Severity, reply.CodeSpan(f.Rule + ": " + f.Title), reply.CodeSpan(where(f))}
		if f.Waiver == "" {
			standing = append(standing, append(row, strings.Join(f.Controls, ", ")))
		} else {
			waived = append(waived, append(row, f.Waiver))
		}
	}
	section("Not checked", "manifest.json", gaps)
	section("Findings", "findings.json", standing)
	section("Waived in the repository", "findings.json", waived)
	page.WriteString(
		"## Checking this packet\n\nmanifest.json has the SHA-256 of every other file. `drawbridge compliance verify audit_packet.zip` checks them.\n",
	)
	return []byte(page.String())
}

func optionalCode(words string) string {
	if words == "" {
		return ""
	}
	return reply.CodeSpan(words)
}

func where(f scanners.Finding) string {
	place := fmt.Sprintf("%s:%d", f.File, f.Line)
	if f.Commit != "" {
		place += fmt.Sprintf(" in commit %.12s", f.Commit)
	}
	if f.Subject != "" {
		place += " (" + f.Subject + ")"
	}
	return place
}

// table writes rows whose first is the heading.
func table(page *strings.Builder, rows [][]string) {
	for i, row := range rows {
		for _, cell := range row {
			// A backslash before the escape would undo it.
			fmt.Fprintf(page, "| %s ", strings.NewReplacer(`\|`, `\ \|`, "|", `\|`).Replace(cell))
		}
		if page.WriteString("|\n"); i == 0 {
			page.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	page.WriteString("\n")
}
