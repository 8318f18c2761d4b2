// Drawbridge is the person's command line: it installs the bridges, calls their tools, undoes changes and checks the
// audit chain.
//
// Start with rootCommand, which lists the commands. Each has a file of its name, which declares its flags and prints.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// An exitCode is an error that has been reported already, so that only the program's exit status is left to set.
type exitCode int

func (exitCode) Error() string { return "reported" }

// errReported ends a command that has already said what is wrong.
var errReported error = exitCode(1)

func main() {
	sandbox.Serve()
	policy.RepairEnvironment()
	os.Exit(run())
}

// run executes the command in os.Args, and returns the exit status.
func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	err := rootCommand().ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if code, reported := errors.AsType[exitCode](err); reported {
		return int(code)
	}
	fmt.Fprintln(os.Stderr, "drawbridge:", err)
	return 1
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           catalog.CommandLine,
		Short:         "Gives MCP clients the use of this machine, under one policy and on one audit chain",
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetOut(os.Stdout)
	root.SetVersionTemplate("drawbridge {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		installCommand(),
		uninstallCommand(),
		allowCommand(),
		disallowCommand(),
		consoleCommand(),
		toolsCommand(),
		callCommand(),
		changesCommand(),
		undoCommand(),
		approveCommand(),
		auditCommand(),
		doctorCommand(),
		monitorCommand(),
		logsCommand(),
		serveCommand(),
		tokenCommand(),
		connectCommand(),
		loginCommand(),
		logoutCommand(),
		attachCommand(),
		modelCommand(),
		storeCommand(),
		verbsCommand(plugins, "Import and check the gateway's plugins"),
	)
	for _, bridge := range catalog.Bridges {
		if bridge.Verbs != "" {
			root.AddCommand(verbsCommand(bridge.Name, bridge.Verbs))
		}
	}
	return root
}
