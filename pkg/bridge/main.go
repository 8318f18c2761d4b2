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
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// A Bridge is one capability, served by the binary <Name>-bridge.
type Bridge struct {
	Name string
	// Program is the binary's name, if that is another.
	Program string
	Summary string
	// Tools is called at start-up, and again whenever the policy changes. It should open and compile nothing that can wait.
	Tools func(env Env) []Tool
	Verbs []Verb
}

func (b Bridge) binary() string { return cmp.Or(b.Program, b.Name+"-bridge") }

// Main is a bridge's whole main function: it serves MCP on stdio until the client goes.
func Main(b Bridge) {
	if err := b.run(os.Args[1:]); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", b.binary(), err)
		if exit, has := errors.AsType[*Exit](err); has {
			os.Exit(exit.Code)
		}
		os.Exit(1)
	}
}

// run takes a first argument for a verb if it is one. After --verb it must be, and is not a folder to serve.
func (b Bridge) run(args []string) error {
	mustBeVerb := len(args) > 1 && args[0] == "--verb"
	if mustBeVerb {
		args = args[1:]
	}
	for _, v := range b.Verbs {
		if len(args) > 0 && args[0] == v.name() {
			err := b.runVerb(v, args[1:])
			if _, has := errors.AsType[*Exit](err); err != nil && !has && v.ErrorCode != 0 {
				return &Exit{v.ErrorCode, err}
			}
			return err
		}
	}
	switch {
	case !mustBeVerb:
		return b.serve(args)
	case args[0] == "help":
		fmt.Print(b.verbList())
		return nil
	}
	return fmt.Errorf("there is no command %q; there are:\n%s", args[0], b.verbList())
}

// newEnv returns an environment, and the function that closes what has been opened with it.
func newEnv(binary string, loaded policy.Loaded) (env Env, exit func()) {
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
	}
}

func (b Bridge) serve(args []string) error {
	binary := b.binary()
	flags := pflag.NewFlagSet(binary, pflag.ContinueOnError)
	flags.Usage = func() {}
	showVersion := flags.Bool("version", false, "print the version")
	showPolicy := flags.Bool("show-policy", false, "print what these settings allow, as JSON")
	policy.AddFlags(flags)
	flagErr := flags.Parse(args)
	switch {
	case errors.Is(flagErr, pflag.ErrHelp):
		fmt.Printf(
			"%s\n\nUsage: %s [FOLDER...] [flags]\n\nIt speaks MCP on stdin and stdout. `drawbridge install` adds it to a client.\n\nFlags:\n%s",
			b.Summary,
			binary,
			flags.FlagUsages(),
		)
		if b.Verbs != nil {
			fmt.Print("\nCommands:\n" + b.verbList())
		}
		return nil
	case *showVersion:
		fmt.Println(binary, version.Version)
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
	env, exit := newEnv(binary, loaded)
	defer exit()
	s := newServer(b.Name, env, follower.Current, b.Tools)
	defer s.close()
	s.logPolicy("started", loaded)
	go follower.Watch(context.Background(), func(policy.Loaded) { s.follow() })
	return s.serveStdio()
}

func (s *Server) serveStdio() error {
	// A stray print must not reach the protocol, and a closed pipe must not kill a write midway.
	protocol := os.Stdout
	os.Stdout = os.Stderr
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	s.replied = tuneMemory()
	return s.serve(ctx, os.Stdin, protocol)
}
