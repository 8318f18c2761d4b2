package main

import (
	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/monitor"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs [SERVER]",
		Short: "Show Claude Desktop's MCP logs and the bridges' own, merged",
		Args:  cobra.MaximumNArgs(1),
	}
	limit := limitFlag(cmd)
	follow := cmd.Flags().BoolP("follow", "f", false, "go on as lines come")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		home, err := policy.Home()
		if err != nil {
			return err
		}
		logs := monitor.Logs{Machine: clients.ThisMachine(), Home: home, Server: optionalArg(args)}
		printed, err := logs.Print(cmd.Context(), cmd.OutOrStdout(), int(*limit), *follow)
		if printed == 0 && !*follow {
			cmd.PrintErrln("Nothing has been logged.")
		}
		return err
	}
	return cmd
}
