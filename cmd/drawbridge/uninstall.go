package main

import (
	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/setup/install"
)

func uninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove the bridges from the clients",
		Long:  "Remove the bridges from the clients. The policy, the audit chain and the undo store stay.",
		Args:  cobra.NoArgs,
	}
	var options install.UninstallOptions
	targetFlags(cmd, &options.Target, "all")
	cmd.Flags().StringSliceVar(&options.Bridges, "bridges", nil, "the bridges to remove (default all)")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "show what would be removed, and write nothing")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("bridges", completeBridges))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return install.Uninstall(cmd.Context(), cmd.OutOrStdout(), options)
	}
	return cmd
}
