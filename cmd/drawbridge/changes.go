package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func changesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "changes [PATH]",
		Short: "List the changes that can be undone, newest first",
		Args:  cobra.MaximumNArgs(1),
	}
	asJSON, limit := jsonFlag(cmd), limitFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		changes, more, err := findChanges(args, int(*limit))
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, changes)
		case len(changes) == 0:
			cmd.Println("No changes.")
			return nil
		}
		rows := [][]string{{"ID", "TIME", "TOOL", "STATE", "PATHS"}}
		for _, e := range changes {
			rows = append(rows, []string{e.ID, e.Time.Local().Format(timeLayout), e.Tool, stateOf(e), strings.Join(e.Paths, ", ")})
		}
		if more {
			defer cmd.Println("There are older changes; --limit 0 shows all.")
		}
		return printTable(cmd, rows)
	}
	return cmd
}

func findChanges(paths []string, limit int) (changes []undo.Entry, more bool, err error) {
	home, err := policy.Home()
	for i := 0; err == nil && i < len(paths); i++ {
		paths[i], err = policy.TypedPath(paths[i])
		paths[i] = policy.RealPath(paths[i])
	}
	if err != nil {
		return nil, false, err
	}
	changes = []undo.Entry{}
	for e, err := range undo.History(home) {
		switch {
		case err != nil:
			return nil, false, err
		case len(paths) > 0 && !slices.ContainsFunc(paths, e.Touches):
		case limit > 0 && len(changes) == limit:
			return changes, true, nil
		default:
			changes = append(changes, e)
		}
	}
	return changes, false, nil
}

func stateOf(e undo.Entry) string {
	switch {
	case e.Incomplete:
		return "incomplete"
	case e.UndoneBy != "":
		return "undone by " + e.UndoneBy
	case e.Undoes != "":
		return "undoes " + e.Undoes
	}
	return "done"
}
