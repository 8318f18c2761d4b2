package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/rewind"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func undoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "undo [ID]",
		Short:             "Undo a change, by default the latest",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	to := cmd.Flags().String("to", "", "undo all changes after change `ID`, newest first")
	path := cmd.Flags().String("path", "", "undo only this file or folder of the change")
	cmd.MarkFlagsMutuallyExclusive("to", "path")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("to") {
			return undoChange(cmd, optionalArg(args), *path)
		}
		if len(args) > 0 || *to == "" {
			return errors.New("--to takes the id of the last change that stays, and no other")
		}
		return undoSince(cmd, *to)
	}
	return cmd
}

// findChange returns the change with this id or, with none, the latest at a typed path. It also returns the full path.
// Both may be empty.
func findChange(ctx context.Context, id, typed string) (change undo.Entry, path string, err error) {
	if typed != "" {
		if path, err = policy.TypedPath(typed); err != nil {
			return undo.Entry{}, "", err
		}
	}
	change, err = rewind.Find(ctx, id, path)
	return change, path, err
}

// undoChange undoes the change with this id, or the latest if id is empty. With a typed path, it undoes only that part.
func undoChange(cmd *cobra.Command, id, typed string) error {
	change, path, err := findChange(cmd.Context(), id, typed)
	if err != nil {
		return err
	}
	return rewind.Undo(cmd.Context(), path, []undo.Entry{change}, func(reply string) { cmd.Println(reply) })
}

// undoSince undoes all changes after the one with this id.
func undoSince(cmd *cobra.Command, id string) error {
	later, err := rewind.Since(cmd.Context(), id)
	if err != nil {
		return err
	}
	if len(later) == 0 {
		cmd.Printf("Nothing has changed since change %s.\n", id)
		return nil
	}
	return rewind.Undo(cmd.Context(), "", later, func(reply string) { cmd.Println(reply) })
}
