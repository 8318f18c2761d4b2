package main

import (
	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/install"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func allowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "allow FOLDER|HOST...",
		Short: "Allow further folders or hosts, and leave the rest of the policy as it is",
		Example: "  drawbridge allow ~/Documents\n  drawbridge allow ~/projects/site --write\n" +
			"  drawbridge allow packages.example.com localhost:5432",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeFolders,
	}
	write := cmd.Flags().Bool("write", false, "let the tools change files in these folders")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		change := install.Change{
			Names:       names,
			Client:      bridge.Terminal,
			Access:      policy.ReadAccess,
			GatewayArgs: bridgeArgsOfServe,
		}
		if *write {
			change.Access = policy.WriteAccess
		}
		return install.Allow(cmd.Context(), cmd.OutOrStdout(), change)
	}
	return cmd
}

func disallowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "disallow FOLDER|HOST...",
		Short:             "Take folders or hosts out of the policy, and leave the rest as it is",
		Example:           "  drawbridge disallow ~/Documents\n  drawbridge disallow ~/projects/site --write",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeFolders,
	}
	onlyWriting := cmd.Flags().Bool("write", false, "take away only the right to change files")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		change := install.Change{
			Names:       names,
			Client:      bridge.Terminal,
			Access:      policy.NoAccess,
			GatewayArgs: bridgeArgsOfServe,
		}
		if *onlyWriting {
			change.Access = policy.ReadAccess
		}
		return install.Disallow(cmd.Context(), cmd.OutOrStdout(), change)
	}
	return cmd
}
