package main

import (
	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

func undoCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "undo [ID]",
		Short:             "Undo a change, by default the latest",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return undoChange(cmd, optionalArg(args)) },
	}
}

// undoChange has the filesystem bridge undo the change with this id, or the latest if id is empty.
func undoChange(cmd *cobra.Command, id string) error {
	ctx := cmd.Context()
	settings, err := policy.Load("filesystem", nil)
	if err != nil {
		return err
	}
	log := audit.Open(settings.Home)
	defer log.Sync() //nolint:errcheck // The entries are written; this only hurries them to the disk.
	if err := undo.Open(policy.New(settings), log).Recover(ctx); err != nil {
		return err
	}
	change, err := undo.Find(settings.Home, id, func(undo.Entry) bool { return true })
	if err != nil {
		return err
	}
	filesystem, err := programs.FindBridge("filesystem")
	if err != nil {
		return err
	}
	// The person asks, so the folders that the change was made in are granted for this call, even if only a client's
	// entry ever granted them.
	session, err := startBridge(ctx, filesystem, append([]string{"--read-only=false", "--"}, change.Folders()...))
	if err != nil {
		return err
	}
	defer session.Close()
	result, err := session.Call(ctx, "undo_change", map[string]string{"changeId": change.ID})
	if err != nil {
		return err
	}
	return printResult(cmd, result)
}
