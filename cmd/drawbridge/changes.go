package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/rewind"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

func changesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "changes [PATH]",
		Short: "List the changes that can be undone, newest first",
		Args:  cobra.MaximumNArgs(1),
	}
	asJSON, limit := jsonFlag(cmd), limitFlag(cmd)
	largest := cmd.Flags().Bool("largest", false, "list first the changes that keep the most")
	drop := cmd.Flags().String("drop", "", "erase for good the files that change `ID` keeps; it can then not be undone")
	diff := cmd.Flags().String("diff", "", "show what change `ID` did, or its part at PATH")
	cmd.MarkFlagsMutuallyExclusive("drop", "diff", "largest")
	cmd.MarkFlagsMutuallyExclusive("drop", "diff", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("diff") {
			return printDiff(cmd, *diff, optionalArg(args))
		}
		if cmd.Flags().Changed("drop") {
			if len(args) > 0 {
				return errors.New("--drop takes one change's id, and no path")
			}
			return dropChange(cmd, *drop)
		}
		changes, more, err := findChanges(cmd.Context(), args, int(*limit), *largest)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, changes)
		case len(changes) == 0:
			cmd.Println("No changes.")
			return nil
		}
		err = printChanges(cmd, changes)
		if more {
			cmd.Println("There are more changes; --limit 0 shows all.")
		}
		return err
	}
	return cmd
}

// printDiff prints what a change did, or its part at a typed path.
func printDiff(cmd *cobra.Command, id, typed string) error {
	change, path, err := findChange(cmd.Context(), id, typed)
	if err != nil {
		return err
	}
	diff, err := rewind.Diff(cmd.Context(), change, path)
	if err != nil {
		return err
	}
	for line := range strings.SplitSeq(diff.String(), "\n") {
		cmd.Println(printable(line))
	}
	return nil
}

// A sizedChange is a change with the size of the files that the undo store keeps for it.
type sizedChange struct {
	undo.Entry
	KeptBytes int64 `json:"keptBytes"`
}

func printChanges(cmd *cobra.Command, changes []sizedChange) error {
	rows := [][]string{{"ID", "TIME", "TOOL", "STATE", "KEPT", "WHAT"}}
	for _, c := range changes {
		kept := "-"
		if c.KeptBytes > 0 {
			kept = units.BytesSize(float64(c.KeptBytes))
		}
		when := c.Time.Local().Format(timeLayout)
		rows = append(rows, []string{c.ID, when, c.Tool, stateOf(c.Entry), kept, whatOf(c.Entry)})
	}
	return printTable(cmd, rows)
}

// whatOf returns what the table's WHAT column says of a change.
func whatOf(e undo.Entry) string {
	switch {
	case e.IsGroup() && e.Job != "":
		return "job " + e.Job + " (" + e.Summary + ")"
	case e.IsGroup():
		return e.Summary
	case e.Command != "":
		return e.Command + " (" + e.Summary + ")"
	}
	return strings.Join(e.Paths, ", ")
}

// dropChange erases the files that the undo store keeps for a change, and says how much room that freed.
func dropChange(cmd *cobra.Command, id string) error {
	settings, err := policy.Load("filesystem", nil)
	if err != nil {
		return err
	}
	log := audit.Open(settings.Home)
	dropped, freed, err := undo.Open(policy.New(settings), log).Drop(cmd.Context(), id)
	if err := errors.Join(err, log.Sync()); err != nil {
		return err
	}
	cmd.Printf("Dropped the %s that change %s kept. It can no longer be undone.\n",
		units.BytesSize(float64(freed)), dropped.ID)
	return nil
}

// findChanges returns up to limit changes, the newest or the largest first, and whether there are more. If paths are
// typed, only the changes that touch them count. A limit of 0 is no limit.
func findChanges(ctx context.Context, typed []string, limit int, largest bool) ([]sizedChange, bool, error) {
	home, err := rewind.SettledHome(ctx)
	if err != nil {
		return nil, false, err
	}
	var paths []string
	for _, arg := range typed {
		path, err := policy.TypedPath(arg)
		if err != nil {
			return nil, false, err
		}
		paths = append(paths, policy.RealPath(path))
	}
	changes := []sizedChange{}
	isOverLimit := func() bool { return limit > 0 && len(changes) > limit }
	for e, err := range undo.History(home) {
		if err != nil {
			return nil, false, err
		}
		if len(paths) > 0 && !slices.ContainsFunc(paths, e.Touches) {
			continue
		}
		kept, err := undo.KeptBytes(ctx, home, e)
		if err != nil {
			return nil, false, err
		}
		changes = append(changes, sizedChange{Entry: e, KeptBytes: kept})
		if isOverLimit() && !largest {
			break
		}
	}
	if largest {
		slices.SortStableFunc(changes, func(a, b sizedChange) int { return cmp.Compare(b.KeptBytes, a.KeptBytes) })
	}
	if isOverLimit() {
		return changes[:limit], true, nil
	}
	return changes, false, nil
}

// stateOf returns what the table's STATE column says of a change.
func stateOf(e undo.Entry) string {
	switch {
	case e.Dropped:
		return "dropped"
	case e.Incomplete:
		return "incomplete"
	case e.UndoneBy != "":
		return "undone by " + e.UndoneBy
	case e.Undoes != "":
		return "undoes " + e.Undoes
	case e.UndoesPartOf != "":
		return "undoes part of " + e.UndoesPartOf
	}
	return "done"
}
