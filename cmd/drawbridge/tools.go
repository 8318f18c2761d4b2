package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/launch"
)

type bridgeTools struct {
	Bridge string        `json:"bridge"`
	Tools  []launch.Tool `json:"tools"`
}

func toolsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "tools [BRIDGE]",
		Short:             "List the tools that a client sees",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeBridges,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		listed, err := listTools(cmd.Context(), args)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, listed)
		}
		for _, b := range listed {
			cmd.Println(b.Bridge)
			for _, tool := range b.Tools {
				cmd.Printf("\n  %s(%s)\n      %s\n", tool.Name, strings.Join(launch.Arguments(tool), ", "), tool.Description)
			}
		}
		return nil
	}
	return cmd
}

func listTools(ctx context.Context, names []string) ([]bridgeTools, error) {
	programs, err := findBridges(names)
	listed := make([]bridgeTools, len(programs))
	for i := 0; err == nil && i < len(programs); i++ {
		listed[i].Bridge = programs[i].name
		err = programs[i].use(ctx, func(session *launch.Session) (err error) {
			listed[i].Tools, err = session.Tools(ctx)
			return err
		})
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
