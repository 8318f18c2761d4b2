package main

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/console"
)

func consoleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "console",
		Short: "See what was done, undo it, answer requests and change access, in your browser",
		Args:  cobra.NoArgs,
	}
	options := console.Options{GatewayArgs: bridgeArgsOfServe}
	cmd.Flags().Uint16Var(&options.Port, "port", 0, "the port on 127.0.0.1; by default a free one")
	cmd.Flags().StringVar(
		&options.Section,
		"page",
		"",
		"start at activity, requests, access, tasks, memory or compliance",
	)
	cmd.Flags().BoolVar(&options.OpensBrowser, "open", true, "open the browser; --open=false only prints the address")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !isTerminal(os.Stdout) {
			options.MaxIdle = 30 * time.Minute // Nobody may be there to end it.
		}
		advice := "The console is at this address, which works once. Whoever opens it can act as you. Ctrl+C ends it."
		options.Announce = func(address string) {
			cmd.Printf("%s\n\n  %s\n\n", advice, address)
			advice = "That address has been used. To open the console again:"
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		return console.Serve(ctx, options)
	}
	return cmd
}
