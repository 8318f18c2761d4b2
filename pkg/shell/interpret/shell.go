package interpret

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/rules"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A shell runs one line, and checks each of its commands as it starts.
type shell struct {
	Rules
	// initial is the environment that the line begins with.
	initial expand.Environ
	// refuse is given each refusal, and returns the error with which the refused command fails.
	refuse func(error) error

	runner  *interp.Runner
	running atomic.Int32 // how many programs run now
}

// run runs a parsed line, with its errors in its output, and returns its exit code.
func (s *shell) run(file *syntax.File, input io.Reader, output io.Writer) (code int, err error) {
	options := []interp.RunnerOption{
		interp.Env(s.initial),
		interp.StdIO(input, output, output),
		interp.CallHandler(s.onCall),
		interp.ExecHandlers(s.checkBeforeExec),
	}
	if s.Paths != nil {
		options = append(options, files{policy: policy.New(*s.Paths), refuse: s.refuse}.options()...)
	}
	s.runner, err = interp.New(options...)
	if err != nil {
		return 1, err
	}
	file.Name = "bash"
	for node := range syntax.Preorder(file) {
		// The interpreter lacks >|, which without noclobber is the same as >.
		if redirect, is := node.(*syntax.Redirect); is && redirect.Op == syntax.RdrClob {
			redirect.Op = syntax.RdrOut
		}
	}
	err = s.runner.Run(context.Background(), file)
	if status, isStatus := errors.AsType[interp.ExitStatus](err); isStatus {
		return int(status), nil
	}
	if err != nil {
		return 1, err
	}
	return 0, nil
}

// awaitBackground waits for what the line has put in the background.
func (s *shell) awaitBackground() {
	wait, _ := rules.Parse("builtin wait")
	_ = s.runner.Run(context.Background(), wait.Stmts[0])
	// That misses what a subshell has put in the background, so also wait until no program has run for a while.
	for quietChecks := 0; quietChecks < 3; time.Sleep(10 * time.Millisecond) {
		quietChecks++
		if s.running.Load() > 0 {
			quietChecks = 0
		}
	}
}

// onCall checks a builtin before it runs, and replaces those that the interpreter does less well than bash.
func (s *shell) onCall(ctx context.Context, args []string) ([]string, error) {
	if command := rules.StripLookupPrefix(args); interp.IsBuiltin(command[0]) {
		if err := s.Lists.CheckBuiltin(rules.Call{Words: command}); err != nil {
			return nil, s.refuse(err)
		}
	}
	if runtime.GOOS == "windows" {
		args = withSingleSlashes(args)
	}
	hc := interp.HandlerCtx(ctx)
	// The interpreter's own printing takes no notice of a closed pipe, so a loop into head would never end.
	prints := args[0] == "echo" || args[0] == "printf"
	if pipe, isFile := hc.Stdout.(*os.File); isFile && prints && hasNoReader(pipe) {
		return []string{"exit", "141"}, nil // as after SIGPIPE
	}
	if args[0] == "printf" && len(args) > 1 && args[1] == "-v" {
		fmt.Fprintln(hc.Stderr, "printf: -v is not supported here; use name=$(printf ...)")
		return []string{"false"}, nil
	}
	if s.prefersProgram(args[0], hc.Env) {
		if path, err := interp.LookPathDir(hc.Dir, s.initial, args[0]); err == nil {
			args[0] = path
		}
	}
	return args, nil
}

// doubledSwitch matches a switch of a Windows program as it is written for Git's bash, such as //c.
var doubledSwitch = lazy.Regexp(`^//[\w?]+(:.*)?$`)

// withSingleSlashes turns such switches back, as Git's bash does, so that a line means the same in both shells.
func withSingleSlashes(args []string) []string {
	for i, arg := range args {
		if doubledSwitch().MatchString(arg) {
			args[i] = arg[1:]
		}
	}
	return args
}

// prefersProgram reports whether the program of a builtin's name should run in its place, because it can do more.
// printf stays a builtin where an allowlist could refuse a program for the variables that the line has changed.
func (s *shell) prefersProgram(builtin string, env expand.Environ) bool {
	if builtin == "printf" {
		return !s.Lists.OnlyAllowed || len(s.changedVariables(env)) == 0
	}
	return builtin == "kill"
}

// checkBeforeExec wraps the handler that starts programs, so that each is checked first and counted while it runs.
func (s *shell) checkBeforeExec(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
	return func(ctx context.Context, args []string) error {
		hc := interp.HandlerCtx(ctx)
		if err := s.checkProgram(args, hc.Dir, hc.Env); err != nil {
			return s.refuse(err)
		}
		s.running.Add(1)
		defer s.running.Add(-1)
		return next(ctx, args)
	}
}

// checkProgram returns the first reason why the lists refuse a program with these arguments and this environment.
func (s *shell) checkProgram(args []string, dir string, env expand.Environ) error {
	lists := s.Lists
	if s.InProject > 0 && !policy.Within(s.Project, policy.RealPath(dir)) {
		lists.Allowed = lists.Allowed[:len(lists.Allowed)-s.InProject]
	}
	if err := lists.Check(rules.Call{Words: args}, dir); err != nil {
		return err
	}
	// The line may have set its own PATH, on which the name means another program.
	path, lookErr := interp.LookPathDir(dir, env, args[0])
	if lookErr == nil {
		found := rules.Call{Words: append([]string{path}, args[1:]...)}
		if err := s.Lists.CheckBlocked(found, dir); err != nil {
			return err
		}
	}
	if err := s.Lists.CheckStartupFile(env.Get(rules.StartupVariable).String(), dir); err != nil {
		return err
	}
	if !s.Lists.OnlyAllowed {
		return nil
	}
	if err := s.Lists.CheckScript(path, args[1:]); err != nil {
		return err
	}
	for _, name := range s.changedVariables(env) {
		if err := s.Lists.CheckVariable(name); err != nil {
			return err
		}
	}
	return nil
}

// changedVariables returns the names in which a program's environment would differ from the line's initial one.
func (s *shell) changedVariables(now expand.Environ) (names []string) {
	for _, env := range []expand.Environ{s.initial, now} {
		for name := range env.Each {
			before, after := s.initial.Get(name), now.Get(name)
			if runtime.GOOS == "windows" {
				name = strings.ToUpper(name)
			}
			isExported := before.Exported || after.Exported
			differs := before.Exported != after.Exported || before.Kind != after.Kind || before.Str != after.Str
			if isExported && differs && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
