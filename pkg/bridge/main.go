package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/export"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// A Bridge is one capability, served by the binary <Name>-bridge.
type Bridge struct {
	// Name is as in "filesystem". It also selects the bridge's section of the settings.
	Name string
	// Program is the binary's name, if that is not <Name>-bridge.
	Program string
	// Summary is the first line of --help.
	Summary string
	// Tools is called at start-up, and again whenever the policy changes. It should open and compile nothing that can
	// wait.
	Tools func(env Env) []Tool
	Verbs []Verb
}

func (b Bridge) binary() string { return cmp.Or(b.Program, b.Name+"-bridge") }

// Main is a bridge's whole main function: it runs a verb, or serves MCP on stdio until the client goes.
func Main(b Bridge) {
	policy.RepairEnvironment()
	if err := b.run(os.Args[1:]); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", b.binary(), err)
		if exit, has := errors.AsType[*Exit](err); has {
			os.Exit(exit.Code)
		}
		os.Exit(1)
	}
}

// run runs a verb if the first argument names one, and otherwise serves. What follows --verb is always taken for a
// verb, and never for a folder to serve.
func (b Bridge) run(args []string) error {
	switch {
	case len(args) > 1 && args[0] == "--verb":
		return b.dispatchVerb(args[1:])
	case len(args) > 0 && b.hasVerb(args[0]):
		return b.dispatchVerb(args)
	}
	return b.serve(args)
}

// newEnv returns an environment, and the function that closes what has been opened with it.
func newEnv(binary string, loaded policy.Loaded) (env Env, closeEnv func()) {
	env = Env{
		Policy: loaded.Policy,
		Audit:  audit.Open(loaded.Home),
		Log:    NewLogger(binary, loaded.Settings),
		set:    newToolset(loaded),
	}
	env.Audit.SetLogger(env.Log)
	return env, func() {
		env.set.close()
		if err := env.Audit.Sync(); err != nil {
			env.Log.Error("the audit chain could not be synced", "error", err)
		}
		if err := export.Start(env.Policy); err != nil {
			env.logUnexported(err)
		}
	}
}

// serve parses the bridge's flags, and serves until the client goes unless a flag asks only for something printed.
func (b Bridge) serve(args []string) error {
	flags := pflag.NewFlagSet(b.binary(), pflag.ContinueOnError)
	flags.Usage = func() {}
	showVersion := flags.Bool("version", false, "print the version")
	showPolicy := flags.Bool("show-policy", false, "print what these settings allow, as JSON")
	policy.AddFlags(flags)
	flagErr := flags.Parse(args)
	switch {
	case errors.Is(flagErr, pflag.ErrHelp):
		b.printHelp(flags)
		return nil
	case *showVersion:
		fmt.Println(b.binary(), version.Version)
		return nil
	}

	// Desktop hides a server that exits, so a wrong setting is told to each call instead.
	follower := policy.Follow(policy.Source{Bridge: b.Name, Flags: flags, FlagsErr: flagErr})
	loaded := follower.Current()
	if *showPolicy {
		if loaded.Err != nil {
			return loaded.Err
		}
		return json.NewEncoder(os.Stdout).Encode(loaded.Reach())
	}
	env, closeEnv := newEnv(b.binary(), loaded)
	defer closeEnv()
	s := newServer(b.Name, env, follower.Current, b.Tools)
	defer s.close()
	s.logPolicy("started", loaded)
	go follower.Watch(context.Background(), func(policy.Loaded) { s.followPolicy() })
	go export.Watch(follower.Current, env.logUnexported)
	return s.serveStdio()
}

func (e Env) logUnexported(err error) {
	e.Log.Error("the audit chain is not being exported", "error", err)
}

func (b Bridge) printHelp(flags *pflag.FlagSet) {
	fmt.Printf("%s\n\nUsage: %s [FOLDER...] [flags]\n\n", b.Summary, b.binary())
	fmt.Print("It speaks MCP on stdin and stdout. `drawbridge install` adds it to a client.\n\n")
	fmt.Print("Flags:\n" + flags.FlagUsages())
	if b.Verbs != nil {
		fmt.Print("\nCommands:\n" + b.verbList())
	}
}

// serveStdio takes over the process's standard streams and signals, and serves until the client goes or a signal comes.
func (s *Server) serveStdio() error {
	// A stray print must not reach the protocol, and a closed pipe must not kill a write midway.
	protocol := os.Stdout
	os.Stdout = os.Stderr
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	s.onReply = tuneMemory()
	return s.serve(ctx, os.Stdin, protocol)
}
