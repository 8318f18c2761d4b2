package main

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/monitor"
	"github.com/drawbridge-mcp/drawbridge/pkg/monitor/trace"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func monitorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "monitor",
		Short: "Watch the bridges, their calls and jobs, and answer their requests",
		Args:  cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return runMonitor(cmd, *asJSON) }
	return cmd
}

// runMonitor shows the live screen on a terminal. Elsewhere, or with asJSON, it prints a line for each event.
func runMonitor(cmd *cobra.Command, asJSON bool) error {
	if sandbox.InCommand() {
		return errors.New("the monitor is for the person, and not for a command that a bridge runs")
	}
	home, err := policy.Home()
	if err != nil {
		return err
	}
	// The monitor must end by itself on a signal, to take its socket away.
	ctx, cancel := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer cancel()
	calls, stop, err := trace.Watch(ctx, home)
	if err != nil {
		return err
	}
	defer stop()
	log := audit.Open(home)
	defer log.Sync() //nolint:errcheck // The entries are written; this only hurries them to the disk.

	settings, _ := policy.Load("relay", nil) // With wrong settings there is still much to watch.
	source := monitor.Source{
		Home:      home,
		RelayDir:  settings.RelayDir,
		Approvals: approval.Open(policy.New(policy.Settings{Home: home}), log),
	}
	if !asJSON && isTerminal(os.Stdin) && isTerminal(os.Stdout) {
		return source.Show(ctx, calls)
	}
	err = source.Print(ctx, calls, cmd.OutOrStdout(), asJSON)
	if errors.Is(err, syscall.EPIPE) { // The reader has seen enough, as with `| head`.
		return nil
	}
	return err
}
