package main

import (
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
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Find out why an MCP server does not work; exit 1 on a fault",
		Long:  "Check every client's config, start each server in it as the client would, and say how to fix what is wrong. It exits with 1 on a fault.",
		Args:  cobra.NoArgs,
	}
	target, asJSON := targetFlags(cmd, "all"), jsonFlag(cmd)
	fix := cmd.Flags().Bool("fix", false, "repair what is safe, after a backup")
	limit := cmd.Flags().Duration("timeout", 30*time.Second, "how long a server has to list its tools")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		options := doctor.Options{Machine: clients.ThisMachine(), Limit: *limit}
		if options.Clients, options.Only, err = target.resolve(clients.All...); err != nil {
			return err
		} else if options.Only != nil {
			if _, err := os.Stat(options.Only.Path); err != nil {
				return err
			}
		}
		var repaired []string
		if *fix {
			if repaired, err = doctor.Repair(options); err != nil {
				cmd.PrintErrln("Not all could be repaired:", err)
			}
		}
		// The servers are apart from the terminal, so it is for us to end them.
		ctx, cancel := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, syscall.SIGHUP)
		defer cancel()
		report := doctor.Examine(ctx, options)
		if report.Repaired = repaired; ctx.Err() != nil {
			return errors.New("doctor was stopped, and has ended the servers that it started")
		} else if *asJSON {
			err = printJSON(cmd, report)
		} else {
			printDiagnosis(cmd, report)
		}
		if report.Faults > 0 {
			return errReported
		}
		return err
	}
	return cmd
}

func printDiagnosis(cmd *cobra.Command, report doctor.Report) {
	colours := map[string]string{doctor.OK: "32", doctor.Note: "2", doctor.Warning: "33", doctor.Fault: "1;31"}
	plain := func(words string) string { return reply.Printable(strings.ReplaceAll(words, "\t", "  ")) }
	repairable := 0
	for _, section := range report.Sections {
		cmd.Println(coloured("1", plain(section.Title)))
		for _, item := range section.Items {
			cmd.Printf(
				"  %s %s\n",
				coloured(colours[item.Level], fmt.Sprintf("%-7s", item.Level)),
				plain(strings.TrimPrefix(item.Subject+": "+item.Text, ": ")),
			)
			for line := range strings.Lines(item.Detail) {
				cmd.Println("          |", plain(strings.TrimSuffix(line, "\n")))
			}
			if item.Repairable {
				repairable, item.Fix = repairable+1, item.Fix+" (--fix does this)"
			}
			if item.Fix != "" {
				cmd.Println("          Fix:", plain(item.Fix))
			}
		}
		cmd.Println()
	}
	if report.Repaired != nil {
		cmd.Println(coloured("1", "Repaired"))
		for _, line := range report.Repaired {
			cmd.Println(" ", plain(line))
		}
		adviseRestart(cmd, true)
		cmd.Println()
	}
	cmd.Printf("%s, %s.\n", reply.Count(report.Faults, "fault"), reply.Count(report.Warnings, "warning"))
	if repairable > 0 {
		cmd.Printf("Run this again with --fix to repair %d of them.\n", repairable)
	}
}
