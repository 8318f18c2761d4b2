package main

import (
	"fmt"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// defuseLogCommands breaks up the marks by which CI runners take a line of a log for a command.
var defuseLogCommands = strings.NewReplacer("##[", "# #[", "##vso[", "# #vso[", "##teamcity[", "# #teamcity[")

// printLine prints one line that may hold text from the repository, so that a CI runner takes none of it for a command.
func printLine(format string, args ...any) {
	fmt.Println(defuseLogCommands.Replace(reply.OneLine(fmt.Sprintf(format, args...))))
}

// printSummary prints the outcome of a run in CI whose scan has ended.
func printSummary(s compliance.Summary) {
	const maxFindings = 20
	for _, status := range s.Statuses {
		printStatus(status)
	}
	fmt.Println()
	listed := s.Failing
	if s.Baseline == "" {
		listed = nil
		for _, f := range s.Findings[:min(len(s.Findings), s.AtLeast("info"))] { // The waived ones come after these.
			listed = append(listed, f.Finding)
		}
	}
	for _, f := range listed[:min(len(listed), maxFindings)] {
		printLine("%-8s  %s:%d  %s  %s  [%s]", f.Severity, f.File, f.Line, f.Rule, f.Subject, f.ID)
	}
	fmt.Printf("\n%s\n%s\n\nPacket:  %s\nSHA-256: %s\n", s.Summary, s.Notice, s.Export.Path, s.Export.SHA256)
	if s.Plan != nil {
		printPlan(s.Plan)
	}
	if s.Tickets != nil {
		tally := s.Tickets.Summary
		printLine("Created %d, reopened %d, and skipped %d that exist.",
			tally.Created, tally.Reopened, tally.Duplicates)
		if tally.Closed > 0 {
			printLine("Closed %d whose findings are fixed.", tally.Closed)
		}
	}
}

// printStatus prints how one scanner's run went, and what it did not check.
func printStatus(status compliance.ListedStatus) {
	row := fmt.Sprintf("%-12s %-15s %s", status.Scanner, status.Status.Status, status.Reason)
	printLine("%s", strings.TrimSpace(row))
	if status.Install != "" {
		printLine("  to get it: %s", status.Install)
	}
	for _, gap := range status.Gaps {
		printLine("  not checked: %s", gap.Describe())
	}
}

// printPlan prints a plan's id, and what filing does with each of its tickets.
func printPlan(plan *compliance.Preview) {
	printTickets := func(action string, tickets []compliance.PlannedTicket) {
		for _, t := range tickets {
			printLine("  %-9s %s", action, t.Title)
		}
	}
	fmt.Printf("\nPlan %s for %s\n", plan.PlanID, plan.Destination)
	printTickets("create", plan.WouldCreate)
	printTickets("reopen", plan.WouldReopen)
	printTickets("close", plan.WouldClose)
	printTickets("duplicate", plan.Skipped)
	for _, note := range plan.Notes {
		printLine("%s", note)
	}
}
