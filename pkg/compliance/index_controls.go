package compliance

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// writeControls writes the state of each criterion, when any failed, and the checks behind that.
func (run *Run) writeControls(page *strings.Builder) {
	page.WriteString("## Criteria\n\nThe words are ours, and not the AICPA's. " +
		"A criterion that passes its checks is not thereby met.\n\n")
	rows := [][]string{{"Criterion", "About", "State", "Findings", "Why"}}
	history := [][]string{{"Criterion", "Failed", "Mended"}}
	for _, c := range run.Coverage.Controls {
		findings := strconv.Itoa(c.Findings)
		if c.Accepted > 0 {
			findings += fmt.Sprintf(", and %d accepted", c.Accepted)
		}
		rows = append(rows, []string{c.ID, c.Title, c.State, findings, strings.Join(c.Reasons, " ")})
		for _, failure := range c.History {
			history = append(history, []string{c.ID, describeMoment(failure.Failed), describeMoment(failure.Mended)})
		}
	}
	writeTable(page, rows)
	writeList(page, "## When criteria failed", "coverage.json", history)
}

func describeMoment(m controls.Moment) string {
	if m.RunID == "" {
		return "Not yet"
	}
	return m.Time.Format(time.DateOnly) + ", in run " + m.RunID
}

// writeChecks writes, for each criterion that has any, the checks that bear on it and their first resources.
func (run *Run) writeChecks(page *strings.Builder) {
	const maxChecks = 25
	title := "## The checks behind each criterion\n\n"
	for _, c := range run.Coverage.Controls {
		if c.Checks == nil {
			continue
		}
		fmt.Fprintf(page, "%s### %s: %s\n\n", title, c.ID, c.State)
		title = ""
		rows := [][]string{{"Check", "Failed", "Passed"}}
		for _, check := range firstN(c.Checks, maxChecks) {
			rows = append(rows, []string{
				reply.CodeSpan(check.Scanner + " " + check.Rule + ": " + check.Title),
				describeResources(check.Failed, check.FailedOn),
				describeResources(check.Passed, check.PassedOn),
			})
		}
		writeTable(page, rows)
		if len(c.Checks) > maxChecks {
			fmt.Fprintf(page, "These are the first %d of %d. coverage.json has all.\n\n", maxChecks, len(c.Checks))
		}
	}
}

func describeResources(count int, first []string) string {
	const maxNamed = 2
	switch {
	case count == 0:
		return ""
	case len(first) > maxNamed:
		return fmt.Sprintf("%d, such as %s", count, reply.CodeSpan(strings.Join(first[:maxNamed], "; ")))
	}
	return reply.CodeSpan(strings.Join(first, "; "))
}
