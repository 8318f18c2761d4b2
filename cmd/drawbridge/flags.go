package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
)

// jsonFlag declares --json.
func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }

// limitFlag declares --limit.
func limitFlag(cmd *cobra.Command) *uint {
	return cmd.Flags().UintP("limit", "n", 50, "how many to show; 0 is all")
}

// targetFlags declares --client and --config, which fill in target. The help names defaultClients as the default.
func targetFlags(cmd *cobra.Command, target *clients.Target, defaultClients string) {
	usage := "of " + strings.Join(clients.Names(), ", ") + " (default " + defaultClients + ")"
	cmd.Flags().StringSliceVar(&target.Clients, "client", nil, usage)
	cmd.Flags().StringVar(&target.File, "config", "", "a config `file`, in place of the client's own")
	complete := cobra.FixedCompletions(clients.Names(), cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("client", complete))
}

// optionalArg returns the first argument, or "" if there is none.
func optionalArg(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

// splitAtDash returns the command's own arguments, and those after "--", which are for the bridge.
func splitAtDash(cmd *cobra.Command, args []string) (own, bridgeFlags []string) {
	if at := cmd.ArgsLenAtDash(); at >= 0 {
		return args[:at], args[at:]
	}
	return args, nil
}

// beforeDash applies a check of arguments only to those before "--".
func beforeDash(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		own, _ := splitAtDash(cmd, args)
		return check(cmd, own)
	}
}

// completeFolders has the shell offer folders.
func completeFolders(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

// completeBridges has the shell offer the bridges that are on this machine.
func completeBridges(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return programs.AvailableBridges(), cobra.ShellCompDirectiveNoFileComp
}
