package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
)

// An exitCode ends this program as a bridge's verb has ended.
type exitCode int

func (exitCode) Error() string { return "reported" }

// verbsCommand passes `drawbridge <bridge> <verb>` on to the bridge, as git does.
func verbsCommand(bridge, short string) *cobra.Command {
	return &cobra.Command{
		Use: bridge + " VERB", Short: short, DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error {
			p, err := findBridge(bridge)
			if bridge == plugins {
				p, err = findProgram(catalog.PluginHost)
			}
			if err != nil {
				return err
			}
			if len(args) == 0 || strings.HasPrefix(args[0], "-") {
				args = []string{"help"}
			}
			return handOver(p.path, append([]string{"--verb"}, args...))
		},
	}
}
