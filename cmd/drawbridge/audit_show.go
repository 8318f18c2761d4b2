package main

import (
	"cmp"
	"math"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

func auditShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show", Short: "Show the latest entries", Args: cobra.NoArgs}
	asJSON, limit := jsonFlag(cmd), limitFlag(cmd)
	tool := cmd.Flags().String("tool", "", "only this tool's entries")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		home, err := policy.Home()
		if err != nil {
			return err
		}
		isWanted := func(e audit.Entry) bool { return *tool == "" || e.Tool == *tool }
		entries, damaged, err := audit.Latest(audit.Dir(home), cmp.Or(int(*limit), math.MaxInt), isWanted)
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(cmd, append([]audit.Entry{}, entries...)) // No entries print as [], and not as null.
		} else {
			err = printTable(cmd, entryRows(entries))
		}
		if damaged > 0 {
			cmd.PrintErrf("%s left out as damaged; `drawbridge audit verify` says why.\n", reply.Count(damaged, "line"))
		}
		return err
	}
	return cmd
}

// entryRows returns the table of audit entries, with its heading.
func entryRows(entries []audit.Entry) [][]string {
	const maxDetail = 160
	rows := [][]string{{"SEQ", "TIME", "KIND", "TOOL", "OUTCOME", "DETAIL"}}
	for _, e := range entries {
		seq := strconv.FormatInt(e.Seq, 10)
		at, _ := time.Parse(time.RFC3339, e.Time) // A damaged time shows as the zero time.
		when := at.Local().Format(timeLayout)
		outcome, detail := summarise(e)
		rows = append(rows, []string{seq, when, e.Kind, e.Tool, cmp.Or(outcome, "-"), reply.Clip(detail, maxDetail)})
	}
	return rows
}

// summarise returns an entry's outcome, and its error, arguments or change. For an entry with none of these, the
// detail is all of its data.
func summarise(e audit.Entry) (outcome, detail string) {
	data := gjson.ParseBytes(e.Data)
	outcome = data.Get("outcome").Str
	detail = cmp.Or(data.Get("error").Str, data.Get("args").Raw, data.Get("change").Raw)
	if outcome == "" && detail == "" {
		return "", string(e.Data)
	}
	return outcome, detail
}
