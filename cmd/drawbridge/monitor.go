package main

import (
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/monitor"
	"github.com/drawbridge-mcp/drawbridge/pkg/monitor/trace"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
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
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if sandbox.InCommand() {
			return errors.New("the monitor is for the person, and not for a command that a bridge runs")
		}
		home, err := policy.Home()
		if err != nil {
			return err
		}
		// It must end by itself, to take its socket away.
		ctx, cancel := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
		defer cancel()
		calls, stop, err := trace.Watch(ctx, home)
		if err != nil {
			return err
		}
		defer stop()
		log := audit.Open(home)
		defer log.Sync()                         //nolint:errcheck // the entries are written; this only hurries them to the disk
		settings, _ := policy.Load("relay", nil) // with wrong settings there is still much to watch
		source := monitor.Source{
			Home:      home,
			RelayDir:  settings.RelayDir,
			Approvals: approval.Open(policy.New(policy.Settings{Home: home}), log),
		}
		if !*asJSON && isTerminal(os.Stdin) && isTerminal(os.Stdout) {
			return source.Show(ctx, calls)
		} else if err := source.Print(ctx, calls, cmd.OutOrStdout(), *asJSON); !errors.Is(err, syscall.EPIPE) {
			return err
		}
		return nil
	}
	return cmd
}

func logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs [SERVER]",
		Short: "Show Claude Desktop's MCP logs and the bridges' own, merged",
		Args:  cobra.MaximumNArgs(1),
	}
	limit, follow := limitFlag(cmd), cmd.Flags().BoolP("follow", "f", false, "go on as lines come")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		home, err := policy.Home()
		if err != nil {
			return err
		}
		logs := monitor.Logs{Machine: clients.ThisMachine(), Home: home, Server: strings.Join(args, "")}
		printed, err := logs.Print(cmd.Context(), cmd.OutOrStdout(), int(*limit), *follow)
		if printed == 0 && !*follow {
			cmd.PrintErrln("Nothing has been logged.")
		}
		return err
	}
	return cmd
}
