package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
)

type bridgeTools struct {
	Bridge string        `json:"bridge"`
	Tools  []client.Tool `json:"tools"`
}

func toolsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "tools [BRIDGE] [-- BRIDGE FLAG...]",
		Short:             "List the tools that a client sees",
		Args:              beforeDash(cobra.MaximumNArgs(1)),
		ValidArgsFunction: completeBridges,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		args, flags := splitAtDash(cmd, args)
		listed, err := listTools(cmd.Context(), args, flags...)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, listed)
		}
		for _, b := range listed {
			cmd.Println(b.Bridge)
			for _, tool := range b.Tools {
				cmd.Printf(
					"\n  %s(%s)\n      %s\n",
					tool.Name,
					strings.Join(client.Arguments(tool), ", "),
					tool.Description,
				)
			}
		}
		return nil
	}
	return cmd
}

func listTools(ctx context.Context, names []string, flags ...string) ([]bridgeTools, error) {
	programs, err := findBridges(names)
	listed := make([]bridgeTools, len(programs))
	for i := 0; err == nil && i < len(programs); i++ {
		listed[i].Bridge = programs[i].name
		err = programs[i].use(ctx, func(session *client.Session) (err error) {
			listed[i].Tools, err = session.Tools(ctx)
			return err
		}, flags...)
	}
	return listed, err
}

func completeTools(cmd *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		listed, _ := listTools(cmd.Context(), nil)
		for _, b := range listed {
			for _, tool := range b.Tools {
				names = append(names, tool.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// splitAtDash gives the command's own arguments, and those for the bridge.
func splitAtDash(cmd *cobra.Command, args []string) (own, flags []string) {
	if at := cmd.ArgsLenAtDash(); at >= 0 {
		return args[:at], args[at:]
	}
	return args, nil
}

func beforeDash(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		own, _ := splitAtDash(cmd, args)
		return check(cmd, own)
	}
}
