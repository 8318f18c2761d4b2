package bridge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/drawbridge-mcp/drawbridge/pkg/version"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// A Bridge is one capability, served by the binary <Name>-bridge.
type Bridge struct {
	Name    string
	Summary string
	// Tools is called once, at start-up. It should open and compile nothing that can wait.
	Tools func(env Env) []Tool
}

// Main is a bridge's whole main function: it serves MCP on stdio until the client goes.
func Main(b Bridge) {
	if err := b.serve(os.Args[1:]); err != nil {
		fmt.Fprintf(os.Stderr, "%s-bridge: %v\n", b.Name, err)
		os.Exit(1)
	}
}

func (b Bridge) serve(args []string) error {
	binary := b.Name + "-bridge"
	flags := pflag.NewFlagSet(binary, pflag.ContinueOnError)
	flags.Usage = func() {}
	showVersion := flags.Bool("version", false, "print the version")
	policy.AddFlags(flags)
	flagErr := flags.Parse(args)
	switch {
	case errors.Is(flagErr, pflag.ErrHelp):
		fmt.Printf("%s\n\nUsage: %s [FOLDER...] [flags]\n\nIt speaks MCP on stdin and stdout. `drawbridge install` adds it to a client.\n\nFlags:\n%s",
			b.Summary, binary, flags.FlagUsages())
		return nil
	case *showVersion:
		fmt.Println(binary, version.Version)
		return nil
	}

	// Desktop hides a server that exits, so a wrong setting is told to each call instead.
	settings, settingsErr := policy.Load(b.Name, flags)
	if flagErr != nil {
		settings, settingsErr = policy.Settings{Home: settings.Home, ReadOnly: true}, fmt.Errorf("the command line is wrong: %w", flagErr)
	}
	env := Env{Policy: policy.New(settings), Audit: audit.Open(settings.Home), Log: newLogger(binary, settings)}
	var atExit []func()
	env.OnExit = func(do func()) { atExit = append(atExit, do) }
	if settingsErr != nil {
		env.Log.Error("every call will be refused", "error", settingsErr)
	}
	env.Log.Info("started", "version", version.Version, "folders", settings.AllowedPaths, "readOnly", settings.ReadOnly)

	// A stray print must not reach the protocol, and a closed pipe must not kill a write midway.
	protocol := os.Stdout
	os.Stdout = os.Stderr
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	server := newServer(b.Name, env, b.Tools(env), settingsErr)
	server.replied = tuneMemory()
	err := server.serve(ctx, os.Stdin, protocol)
	for _, do := range atExit {
		do()
	}
	if err := env.Audit.Sync(); err != nil {
		env.Log.Error("the audit chain could not be synced", "error", err)
	}
	return err
}
