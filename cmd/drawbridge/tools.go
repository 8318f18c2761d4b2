package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
)

// bridgeTools is one bridge's tools, as `tools --json` prints them.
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
	asJSON, target := jsonFlag(cmd), appFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		names, bridgeFlags := splitAtDash(cmd, args)
		if len(names) == 0 && target() != nil {
			names = []string{"app"}
		}
		listed, err := listTools(cmd.Context(), names, append(target(), bridgeFlags...))
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, listed)
		}
		for _, b := range listed {
			cmd.Println(b.Bridge)
			for _, tool := range b.Tools {
				arguments := strings.Join(client.Arguments(tool), ", ")
				cmd.Printf("\n  %s(%s)\n      %s\n", tool.Name, arguments, tool.Description)
			}
		}
		return nil
	}
	return cmd
}

// listTools starts the named bridges, or all of them, and returns their tools. If a bridge fails, it returns the tools
// of those before it along with the error.
func listTools(ctx context.Context, names, flags []string) ([]bridgeTools, error) {
	bridges, err := programs.FindBridges(names)
	if err != nil {
		return nil, err
	}
	var listed []bridgeTools
	for _, program := range bridges {
		session, err := program.Start(ctx, flags)
		if err != nil {
			return listed, err
		}
		tools, err := session.Tools(ctx)
		session.Close()
		if err != nil {
			return listed, err
		}
		listed = append(listed, bridgeTools{Bridge: program.Name, Tools: tools})
	}
	return listed, nil
}

// completeTools has the shell offer every tool's name as the first argument.
func completeTools(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []cobra.Completion
	if len(args) == 0 {
		listed, _ := listTools(cmd.Context(), nil, nil) // Completion has no way to show an error.
		for _, b := range listed {
			for _, tool := range b.Tools {
				names = append(names, tool.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
