package main

import (
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/text"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Check and read the audit chain",
		// Without these, cobra exits with 0 on a misspelt `audit verify`.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(auditVerifyCommand(), auditShowCommand())
	return cmd
}

func auditVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "verify", Short: "Check the chain; exit 1 if it is broken", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		home, err := policy.Home()
		if err != nil {
			return err
		}
		report := audit.Verify(cmd.Context(), audit.Dir(home))
		if *asJSON {
			err = printJSON(cmd, report)
		} else {
			printReport(cmd, report, audit.Dir(home))
		}
		if report.Status != audit.Pass {
			return errReported
		}
		return err
	}
	return cmd
}

func printReport(cmd *cobra.Command, report audit.Report, dir string) {
	switch {
	case report.Status != audit.Pass:
		cmd.Printf("FAIL: %s line %d %s.\nSound entries before it: %d.\n", report.File, report.FirstBrokenLine, report.Problem, report.Entries)
	case report.Entries == 0:
		cmd.Printf("PASS: there is no entry in %s yet.\n", dir)
	default:
		cmd.Printf("PASS: the chain is whole up to entry %d, whose hash is %s.\n", report.Entries, report.LastHash)
	}
	for _, note := range report.Notes {
		cmd.Printf("Note: %s.\n", note)
	}
}

func auditShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show", Short: "Show the latest entries", Args: cobra.NoArgs}
	asJSON, limit := jsonFlag(cmd), limitFlag(cmd)
	tool := cmd.Flags().String("tool", "", "only this tool's entries")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		home, err := policy.Home()
		if err != nil {
			return err
		}
		entries, damaged, err := audit.Latest(audit.Dir(home), cmp.Or(int(*limit), math.MaxInt), func(e audit.Entry) bool {
			return *tool == "" || e.Tool == *tool
		})
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(cmd, append([]audit.Entry{}, entries...))
		} else {
			err = printTable(cmd, entryRows(entries))
		}
		if damaged > 0 {
			cmd.PrintErrf("%s left out as damaged; `drawbridge audit verify` says why.\n", text.Count(damaged, "line"))
		}
		return err
	}
	return cmd
}

func entryRows(entries []audit.Entry) [][]string {
	const longestDetail = 160
	rows := [][]string{{"SEQ", "TIME", "KIND", "TOOL", "OUTCOME", "DETAIL"}}
	for _, e := range entries {
		var data struct {
			Outcome, Error string
			Args, Change   json.RawMessage
		}
		_ = json.Unmarshal(e.Data, &data) // other kinds of entry show their data whole
		at, _ := time.Parse(time.RFC3339, e.Time)
		detail := cmp.Or(data.Error, string(data.Args), string(data.Change))
		if data.Outcome == "" && detail == "" {
			detail = string(e.Data)
		}
		rows = append(rows, []string{
			strconv.FormatInt(e.Seq, 10), at.Local().Format(timeLayout), e.Kind, e.Tool, cmp.Or(data.Outcome, "-"), text.Clip(detail, longestDetail),
		})
	}
	return rows
}
