package main

import (
	"path/filepath"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func auditArchiveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "archive FOLDER",
		Short: "Move the chain's old files to a folder, so that both parts still verify",
		Args:  cobra.ExactArgs(1),
	}
	keep := cmd.Flags().Int("keep", 1, "how many of the newest files stay; each holds up to 16 MB")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if sandbox.InCommand() {
			return sandbox.ErrOnlyForThePerson
		}
		settings, err := policy.Load("", nil)
		if err == nil { // What has left the chain can no longer be exported.
			err = exportChain(cmd, settings)
		}
		if err != nil {
			return err
		}
		folder, err := filepath.Abs(args[0])
		if err != nil {
			return err
		}
		moved, err := audit.Open(settings.Home).Archive(cmd.Context(), folder, *keep)
		if err != nil {
			return err
		}
		if moved.Files == 0 {
			cmd.Printf("Nothing was moved, since the chain has no more than %s.\n", reply.Count(*keep, "file"))
			return nil
		}
		cmd.Printf("Moved entries %d to %d (%s, %s) to %s.\nThe hash of the last is %s.\n", moved.First, moved.Last,
			reply.Count(moved.Files, "file"), units.HumanSize(float64(moved.Bytes)), folder, moved.LastHash)
		return nil
	}
	return cmd
}
