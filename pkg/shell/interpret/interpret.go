// Package interpret runs a line of bash without bash, so that each command can be checked as it starts.
//
// The line runs in a child process, a second copy of this program, which is fenced
// and stopped as any command is. A program that uses Command calls Serve first in its main.
package interpret

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/drawbridge-mcp/drawbridge/pkg/shell/rules"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A line that is refused while it runs prints RefusalMark and the reason, and ends with RefusalCode.
const (
	RefusalMark = "drawbridge refused: "
	RefusalCode = 126
)

const (
	verb          = "--interpret"
	staysVerb     = "--interpret-and-stay"
	rulesVariable = "DRAWBRIDGE_RULES"
)

// Rules are what a line is held to.
type Rules struct {
	Lists rules.Lists
	// Paths, if set, holds the line's own redirects, globs and tests to this policy.
	Paths *policy.Settings
}

// Command gives the argv and the further environment that run a line: "-c" and its text, or a file with it.
func Command(rules Rules, source ...string) (argv, env []string, err error) {
	self, selfErr := os.Executable()
	encoded, err := json.Marshal(rules)
	return append(
			[]string{policy.RealPath(self), verb},
			source...), []string{
			rulesVariable + "=" + string(encoded),
		}, errors.Join(
			selfErr,
			err,
		)
}

// Serve does not return if this process was started by Command.
func Serve() {
	if len(os.Args) < 3 || (os.Args[1] != verb && os.Args[1] != staysVerb) {
		return
	}
	code, err := serve(os.Args[1] == staysVerb, os.Args[2:])
	if err != nil {
		fmt.Println("bash:", err)
	}
	os.Exit(code)
}

func serve(stays bool, source []string) (code int, err error) {
	const syntaxError = 2
	line := source[len(source)-1]
	if len(source) == 1 {
		data, err := os.ReadFile(line)
		if line = string(data); err != nil {
			return 1, err
		}
	}
	file, err := rules.Parse(line)
	if err != nil {
		return syntaxError, err
	}
	if !stays && hasBackground(file) {
		return delegate(source)
	}
	s := &shell{}
	if err := errors.Join(
		json.Unmarshal([]byte(os.Getenv(rulesVariable)), &s.Rules),
		os.Unsetenv(rulesVariable),
	); err != nil {
		return 1, err
	}
	s.initial = expand.ListEnviron(os.Environ()...)
	options := []interp.RunnerOption{
		interp.Env(s.initial),
		interp.StdIO(os.Stdin, os.Stdout, os.Stdout),
		interp.CallHandler(s.call),
		interp.ExecHandlers(s.exec),
	}
	if s.Paths != nil {
		options = append(options, files{policy.New(*s.Paths)}.options()...)
	}
	runner, err := interp.New(options...)
	if err != nil {
		return 1, err
	}
	file.Name = "bash"
	for node := range syntax.Preorder(file) {
		if redirect, is := node.(*syntax.Redirect); is &&
			redirect.Op == syntax.RdrClob { // with no noclobber, it is the same
			redirect.Op = syntax.RdrOut
		}
	}
	if err = runner.Run(context.Background(), file); err != nil {
		status, isStatus := errors.AsType[interp.ExitStatus](err)
		if code = int(status); !isStatus {
			return 1, err
		}
	}
	if stays {
		fmt.Fprintln(os.Stderr, code)
		s.stay(runner)
	}
	return code, nil
}

func hasBackground(file *syntax.File) bool {
	for node := range syntax.Preorder(file) {
		if statement, is := node.(*syntax.Stmt); is && statement.Background {
			return true
		}
	}
	return false
}

// delegate leaves the line to a child, which gives its exit code and then stays for what
// it has put in the background. That work is goroutines, which would end with their process.
func delegate(source []string) (code int, err error) {
	child := exec.Command(os.Args[0], append([]string{staysVerb}, source...)...)
	child.Stdin, child.Stdout = os.Stdin, os.Stdout
	report, err := child.StderrPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return 1, err
	}
	if _, err := fmt.Fscan(report, &code); err == nil {
		return code, nil
	}
	_, _ = io.Copy(io.Discard, report)
	_ = child.Wait() // its code is the answer
	return child.ProcessState.ExitCode(), nil
}

// A shell is the state of one line's checks.
type shell struct {
	Rules
	initial expand.Environ
	running atomic.Int32
}

func (s *shell) stay(runner *interp.Runner) {
	wait, _ := rules.Parse("builtin wait")
	_ = runner.Run(context.Background(), wait.Stmts[0])
	// That does not wait for what a subshell has put in the background.
	for quiet := 0; quiet < 3; time.Sleep(10 * time.Millisecond) {
		if quiet++; s.running.Load() > 0 {
			quiet = 0
		}
	}
}

// refuse ends the whole line, which `||` or a subshell would otherwise carry on.
func refuse(err error) {
	if err != nil {
		fmt.Println(RefusalMark + err.Error())
		os.Exit(RefusalCode)
	}
}

func (s *shell) call(ctx context.Context, args []string) ([]string, error) {
	if plain := rules.Plain(args); interp.IsBuiltin(plain[0]) {
		refuse(s.Lists.CheckBuiltin(rules.Call{Words: plain}))
	}
	hc := interp.HandlerCtx(ctx)
	// The interpreter's own printing takes no notice of a closed pipe, so a loop into head would never end.
	if pipe, isFile := hc.Stdout.(*os.File); isFile && (args[0] == "echo" || args[0] == "printf") && hasNoReader(pipe) {
		return []string{"exit", "141"}, nil
	}
	if args[0] == "printf" && slices.Contains(args[1:min(len(args), 2)], "-v") {
		fmt.Fprintln(hc.Stderr, "printf: -v is not supported here; use name=$(printf ...)")
		return []string{"false"}, nil
	}
	if args[0] == "kill" || args[0] == "printf" { // the programs do more than the interpreter's builtins
		if path, err := interp.LookPathDir(
			hc.Dir,
			s.initial,
			args[0],
		); err == nil &&
			(args[0] == "kill" || len(s.changed(hc.Env)) == 0 || !s.Lists.OnlyAllowed) {
			args[0] = path
		}
	}
	return args, nil
}

func (s *shell) exec(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
	return func(ctx context.Context, args []string) error {
		hc := interp.HandlerCtx(ctx)
		refuse(s.Lists.Check(rules.Call{Words: args}, hc.Dir))
		path, err := interp.LookPathDir(hc.Dir, hc.Env, args[0])
		if err == nil { // the line may have its own PATH
			refuse(s.Lists.CheckBlocked(rules.Call{Words: append([]string{path}, args[1:]...)}, hc.Dir))
		}
		refuse(s.Lists.CheckStartupFile(hc.Env.Get(rules.StartupVariable).String(), hc.Dir))
		if s.Lists.OnlyAllowed {
			refuse(s.Lists.CheckScript(path, args[1:]))
			for _, name := range s.changed(hc.Env) {
				refuse(s.Lists.CheckVariable(name))
			}
		}
		s.running.Add(1)
		defer s.running.Add(-1)
		return next(ctx, args)
	}
}

// changed gives the variables in which a program's environment would differ from the one that the line began with.
func (s *shell) changed(now expand.Environ) (names []string) {
	for _, env := range []expand.Environ{s.initial, now} {
		for name := range env.Each {
			before, after := s.initial.Get(name), now.Get(name)
			if runtime.GOOS == "windows" {
				name = strings.ToUpper(name)
			}
			if (before.Exported || after.Exported) &&
				(before.Exported != after.Exported || before.Kind != after.Kind || before.Str != after.Str) &&
				!slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
