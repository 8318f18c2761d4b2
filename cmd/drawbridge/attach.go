package main

import (
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
)

// appFlags declares the flags that say what app-bridge attaches to. It returns the function that gives them as that
// bridge takes them.
func appFlags(cmd *cobra.Command) func() []string {
	flags := pflag.NewFlagSet("app", pflag.ContinueOnError)
	flags.String("app", "", "the `name` of the app that app-bridge attaches to")
	flags.String("inspect", "", "or the `address` of an Electron app's debugger")
	flags.String("cdp", "", "or the `address` of a browser's debugger")
	cmd.Flags().AddFlagSet(flags)
	return func() (given []string) {
		flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				given = append(given, "--"+flag.Name+"="+flag.Value.String())
			}
		})
		return given
	}
}

func attachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attach [APP]",
		Short: "Attach to a running app or browser, and show its windows and tools",
		Args:  cobra.MaximumNArgs(1),
	}
	target := appFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		flags := target()
		if len(args) > 0 {
			flags = append(flags, "--app="+args[0])
		}
		windows, err := callTool(cmd.Context(), "app:list_windows", json.RawMessage("{}"), flags)
		if err != nil {
			return err
		}
		if err := printResult(cmd, windows); err != nil {
			return err
		}
		listed, err := listTools(cmd.Context(), []string{"app"}, flags)
		if err != nil {
			return err
		}
		cmd.Println()
		for _, tool := range listed[0].Tools {
			cmd.Printf("%s(%s)\n", tool.Name, strings.Join(client.Arguments(tool), ", "))
		}
		cmd.Printf("\nCall one with `%s`.\n`drawbridge install --bridges app` gives them to a client.\n",
			strings.Join(append([]string{"drawbridge call TOOL"}, flags...), " "))
		return nil
	}
	return cmd
}
