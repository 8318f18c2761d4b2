package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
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
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := policy.Load("filesystem", nil)
			if err != nil {
				return err
			}
			log := audit.Open(settings.Home)
			defer log.Sync() //nolint:errcheck // the entries are written; this only hurries them to the disk
			if err := undo.Open(policy.New(settings), log).Recover(cmd.Context()); err != nil {
				return err
			}
			change, err := undo.Find(settings.Home, strings.Join(args, ""), func(undo.Entry) bool { return true })
			if err != nil {
				return err
			}
			filesystem, err := findBridge("filesystem")
			if err != nil {
				return err
			}
			// The person asks, so the folders that the change was made in are granted
			// for this call, even if only a client's entry ever granted them.
			return filesystem.use(cmd.Context(), func(session *client.Session) error {
				result, err := session.Call(cmd.Context(), "undo_change", map[string]string{"changeId": change.ID})
				if err != nil {
					return err
				}
				return printResult(cmd, result)
			}, append([]string{"--read-only=false", "--"}, change.Folders()...)...)
		},
	}
}
