package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/doctor"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/install"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Find out why an MCP server does not work; exit 1 on a fault",
		Long: "Check every client's config, start each server in it as the client would, " +
			"and say how to fix what is wrong. It exits with 1 on a fault.",
		Args: cobra.NoArgs,
	}
	var target clients.Target
	targetFlags(cmd, &target, "all")
	asJSON := jsonFlag(cmd)
	fix := cmd.Flags().Bool("fix", false, "repair what is safe, after a backup")
	timeout := cmd.Flags().Duration("timeout", 30*time.Second, "how long a server has to list its tools")
	fence := cmd.Flags().Bool(
		"fence",
		false,
		"try the fence around commands instead; the output is fit for a bug report",
	)
	cmd.MarkFlagsMutuallyExclusive("fence", "fix")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *fence {
			return printReport(cmd, doctor.ExamineFence(cmd.Context()), *asJSON)
		}
		chosen, file, err := target.Resolve(clients.All...)
		if err != nil {
			return err
		}
		if file != nil {
			if _, err := os.Stat(file.Path); err != nil {
				return err
			}
		}
		options := doctor.Options{Machine: clients.ThisMachine(), Clients: chosen, Only: file, Timeout: *timeout}
		return runDoctor(cmd, options, *fix, *asJSON)
	}
	return cmd
}

// runDoctor repairs if it is asked to, examines, and prints the report. It fails if a fault or a failed repair remains.
func runDoctor(cmd *cobra.Command, options doctor.Options, fix, asJSON bool) error {
	var repaired []string
	var err error
	if fix {
		repaired, err = doctor.Repair(options)
		if err != nil {
			cmd.PrintErrln("Not all could be repaired:", err)
		}
	}
	// The terminal's signals do not reach the servers, so this process must live to end them.
	ctx, cancel := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, syscall.SIGHUP)
	defer cancel()
	report := doctor.Examine(ctx, options)
	if ctx.Err() != nil {
		return errors.New("doctor was stopped, and has ended the servers that it started")
	}
	report.Repaired = repaired
	return cmp.Or(printReport(cmd, report, asJSON), err)
}

// printReport prints a report, and fails if that has a fault.
func printReport(cmd *cobra.Command, report doctor.Report, asJSON bool) (err error) {
	if asJSON {
		err = printJSON(cmd, report)
	} else {
		printDiagnosis(cmd, report)
	}
	if report.Faults > 0 {
		return errReported
	}
	return err
}

// printDiagnosis prints a report for a person: its sections, what was repaired, and the totals.
func printDiagnosis(cmd *cobra.Command, report doctor.Report) {
	repairable := 0
	for _, section := range report.Sections {
		cmd.Println(bold(printable(section.Title)))
		for _, item := range section.Items {
			printItem(cmd, item)
			if item.Repairable {
				repairable++
			}
		}
		cmd.Println()
	}
	if report.Repaired != nil {
		cmd.Println(bold("Repaired"))
		for _, line := range report.Repaired {
			cmd.Println(" ", printable(line))
		}
		install.AdviseRestart(cmd.Context(), cmd.OutOrStdout(), true)
		cmd.Println()
	}
	cmd.Printf("%s, %s.\n", reply.Count(report.Faults, "fault"), reply.Count(report.Warnings, "warning"))
	if repairable > 0 {
		cmd.Printf("Run this again with --fix to repair %d of them.\n", repairable)
	}
}

// printItem prints one finding, with what the server printed and the fix below it.
func printItem(cmd *cobra.Command, item doctor.Item) {
	level := styled(styleOf(item.Level), fmt.Sprintf("%-7s", item.Level))
	text := item.Text
	if item.Subject != "" {
		text = item.Subject + ": " + text
	}
	cmd.Printf("  %s %s\n", level, printable(text))
	for line := range strings.Lines(item.Detail) {
		cmd.Println("          |", printable(strings.TrimSuffix(line, "\n")))
	}
	fix := item.Fix
	if item.Repairable {
		fix += " (--fix does this)"
	}
	if fix != "" {
		cmd.Println("          Fix:", printable(fix))
	}
}

// styleOf returns the style in which a finding's level is shown.
func styleOf(level string) string {
	switch level {
	case doctor.OK:
		return styleGreen
	case doctor.Warning:
		return styleYellow
	case doctor.Fault:
		return styleBoldRed
	}
	return styleDim
}

// printable returns text from a config or a server without tabs, and without anything that could drive the terminal.
func printable(text string) string { return reply.Printable(strings.ReplaceAll(text, "\t", "  ")) }
