package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/setup/install"
)

func installCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install [FOLDER...]",
		Short: "Allow folders, and add the bridges to a client",
		Long: `Allow folders, and add the bridges to a client. On a terminal with no arguments, it asks.

The folders replace those allowed before, and are read-only unless --write is given.
You are asked about each host that a command wants to reach, unless --network says otherwise.
With no folder, the recorded policy stays, apart from what a flag changes.
To add or remove one folder and leave the rest, use allow or disallow.`,
		Example:           "  drawbridge install ~/projects ~/Documents --write --client claude-desktop,claude-code",
		ValidArgsFunction: completeFolders,
	}
	var options install.Options
	flags := cmd.Flags()
	targetFlags(cmd, &options.Target, "claude-desktop")
	flags.StringSliceVar(&options.Bridges, "bridges", []string{"filesystem"},
		"the bridges to add, such as filesystem,shell, or all")
	write := flags.Bool("write", false, "let the tools change files")
	flags.StringVar(
		&options.Network,
		"network",
		"",
		"what commands reach: ask about each host, true for all, false for none",
	)
	flags.Lookup("network").NoOptDefVal = "true"
	via := flags.String("via", "", "run the bridges elsewhere: ssh://user@host, docker:CONTAINER or wsl:DISTRO")
	flags.BoolVar(&options.Gateway, "gateway", false, "write one entry, which serves the bridges and the plugins")
	cmd.MarkFlagsMutuallyExclusive("gateway", "via")
	flags.BoolVar(&options.DryRun, "dry-run", false, "show what would be written, and write nothing")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("bridges", completeBridges))
	cmd.RunE = func(cmd *cobra.Command, folders []string) error {
		ctx, out := cmd.Context(), cmd.OutOrStdout()
		if len(folders) == 0 && flags.NFlag() == 0 && isTerminal(os.Stdin) && isTerminal(os.Stdout) {
			return install.Interview(ctx, install.Terminal{In: os.Stdin, Out: out, Err: os.Stderr, Bold: bold})
		}
		// With folders, leaving out --write means "no". Without, it means "as recorded".
		options.Folders = folders
		if len(folders) > 0 || flags.Changed("write") {
			options.Write = write
		}
		if flags.Changed("via") {
			return install.Remote(ctx, out, *via, options)
		}
		return install.Install(ctx, out, options)
	}
	return cmd
}
