package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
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
		return rewind(cmd, *to)
	}
	return cmd
}

// settledHome returns the state folder, once the changes that killed bridges left in it are finished.
func settledHome(ctx context.Context) (string, error) {
	settings, err := policy.Load("filesystem", nil)
	if err != nil {
		return "", err
	}
	log := audit.Open(settings.Home)
	defer log.Sync() //nolint:errcheck // The entries are written; this only hurries them to the disk.
	return settings.Home, undo.Open(policy.New(settings), log).Recover(ctx)
}

// findChange returns the change with this id or, with none, the latest at a typed path. It also returns the full path.
// Both may be empty.
func findChange(ctx context.Context, id, typed string) (change undo.Entry, path string, err error) {
	home, err := settledHome(ctx)
	if err == nil && typed != "" {
		path, err = policy.TypedPath(typed)
	}
	if err != nil {
		return undo.Entry{}, "", err
	}
	change, err = undo.Find(home, id, func(e undo.Entry) bool { return path == "" || e.Touches(policy.RealPath(path)) })
	return change, path, err
}

// undoChange undoes the change with this id, or the latest if id is empty. With a typed path, it undoes only that part.
func undoChange(cmd *cobra.Command, id, typed string) error {
	change, path, err := findChange(cmd.Context(), id, typed)
	if err != nil {
		return err
	}
	return callForEach(cmd, "undo_change", path, change)
}

// rewind undoes all changes after the one with this id. It stops at the first that cannot be undone.
func rewind(cmd *cobra.Command, id string) error {
	home, err := settledHome(cmd.Context())
	if err != nil {
		return err
	}
	later, err := undo.Since(home, id)
	if err != nil {
		return err
	}
	if len(later) == 0 {
		cmd.Printf("Nothing has changed since change %s.\n", id)
		return nil
	}
	return callForEach(cmd, "undo_change", "", later...)
}

// callForEach has the filesystem bridge run a tool on each of some changes, and prints its replies. The person asks, so
// the folders that the changes were made in are granted for these calls, even if only a client's entry ever did that.
func callForEach(cmd *cobra.Command, tool, path string, changes ...undo.Entry) error {
	filesystem, err := programs.FindBridge("filesystem")
	if err != nil {
		return err
	}
	var folders []string
	for _, change := range changes {
		folders = append(folders, change.Folders()...)
	}
	slices.Sort(folders)
	flags := append([]string{"--read-only=false", "--"}, slices.Compact(folders)...)
	session, err := startBridge(cmd.Context(), filesystem, flags)
	if err != nil {
		return err
	}
	defer session.Close()
	for i, change := range changes {
		result, err := session.Call(cmd.Context(), tool, map[string]string{"changeId": change.ID, "path": path})
		if err != nil {
			return err
		}
		// In a run of changes, one that is already as it was is no reason to stop.
		if len(changes) > 1 && result.IsError && strings.Contains(result.Text(), undo.ErrNothingLeft.Error()) {
			continue
		}
		if err := printResult(cmd, result); err != nil {
			if len(changes) > 1 {
				fmt.Fprintf(
					cmd.ErrOrStderr(),
					"Stopped at change %s, with %d left to undo.\n",
					change.ID,
					len(changes)-i,
				)
			}
			return err
		}
	}
	return nil
}
