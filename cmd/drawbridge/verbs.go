package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
)

// verbsCommand returns the command that passes `drawbridge <bridge> <verb>` on to the bridge's program, as git does.
func verbsCommand(bridge, short string) *cobra.Command {
	name := bridge + catalog.Suffix
	if bridge == plugins {
		name = catalog.PluginHost
	}
	return &cobra.Command{
		Use:                bridge + " VERB",
		Short:              short,
		DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error {
			program, err := programs.Find(name)
			if err != nil {
				return err
			}
			if len(args) == 0 || strings.HasPrefix(args[0], "-") {
				args = []string{"help"}
			}
			return handOver(program.Path, append([]string{"--verb"}, args...))
		},
	}
}
