package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/drawbridge-mcp/drawbridge/pkg/shell/interpret"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/rules"
	"github.com/drawbridge-mcp/drawbridge/pkg/supervise"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// findBash returns the path of the bash that runs lines, or "" if there is none.
func findBash(p *policy.Policy) string {
	// A newer bash comes first, since macOS's own is from 2007.
	candidates := []string{"/opt/homebrew/bin/bash", "/usr/local/bin/bash", "/bin/bash", "bash"}
	if runtime.GOOS == "windows" { // The bash on PATH there is WSL's.
		candidates = []string{
			os.Getenv("ProgramFiles") + `\Git\bin\bash.exe`,
			os.Getenv("LOCALAPPDATA") + `\Programs\Git\bin\bash.exe`,
		}
		if git, err := sandbox.FindProgram(p, "git"); err == nil {
			candidates = append(candidates, filepath.Join(git, `..\..\bin\bash.exe`))
		}
	}
	bash, _ := sandbox.FindProgram(p, candidates...)
	return bash
}

// HasBash reports whether a bash is installed.
func (s *Service) HasBash() bool { return s.bash() != "" }

// checkLine returns an error for a line that no shell could be given.
func checkLine(line string) error {
	switch {
	case strings.TrimSpace(line) == "":
		return errors.New("the command is empty")
	case len(line) > maxLine:
		const format = "the command is over the limit of %d MB; pass its data as stdin, or put it in a file"
		return fmt.Errorf(format, maxLine>>20)
	case strings.Contains(line, "\x00"):
		return errors.New("the command holds a NUL character, which no shell can read")
	}
	return nil
}

// launch checks a line and starts it.
func (s *Service) launch(ctx context.Context, c Command) (*job, error) {
	if err := checkLine(c.Line); err != nil {
		return nil, err
	}
	dir, err := s.resolveFolder(c.Dir)
	if err != nil {
		return nil, err
	}
	venue := s.fenced
	if c.Unfenced {
		venue = s.unfenced
	}
	status, err := venue.Status(ctx)
	if err != nil {
		return nil, err
	}
	audit.Note(ctx, "cwd", dir)
	audit.Note(ctx, "sandbox", status.Mechanism)
	if refusal := s.policy.Ceiling.CheckUnfenced("a command"); refusal != nil &&
		(c.Unfenced || status.Mechanism == sandbox.None) {
		return nil, refusal
	}
	limits, err := s.admit(ctx, c, dir, status)
	if err != nil {
		return nil, err
	}
	if c.Unfenced {
		// A client's own prompt would not say what this means, so it does not count.
		if err := approval.OpenStrict(s.policy, s.audit).Require(ctx, unfencedRequest(c, dir)); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	crowded := len(s.running) >= maxRunning
	s.mu.Unlock()
	if crowded {
		return nil, fmt.Errorf("%d commands are already running; wait for some, or use stop_job", maxRunning)
	}

	j := newJob(s, c, dir)
	command := sandbox.Command{Dir: dir, Input: c.background || c.Stdin != "", TTY: c.TTY}
	if limits == nil && !c.InPowerShell {
		command.Argv = directArgv(c.Line)
	}
	if command.Argv != nil {
		// If the program cannot be started, bash says why in its own words, or runs a script that has no #! line.
		if err := j.start(ctx, venue, command); !errors.Is(err, supervise.ErrNotStarted) {
			return j, err
		}
	}
	if c.InPowerShell {
		err = s.throughPowerShell(j, &command, status)
	} else {
		err = s.throughShell(j, &command, limits, status)
	}
	if err == nil {
		err = j.start(ctx, venue, command)
	}
	if err != nil {
		j.removeScript()
		return nil, err
	}
	return j, nil
}

// directArgv returns the argv of a line that is one program with plain arguments, and so needs no shell, or else nil.
func directArgv(line string) []string {
	const maxLength = 4 << 10
	if runtime.GOOS == "windows" || len(line) > maxLength || strings.ContainsAny(line, "|&;<>$`\\\r") {
		return nil
	}
	file, err := rules.Parse(line)
	if err != nil || len(file.Stmts) != 1 || file.Stmts[0].Negated {
		return nil
	}
	call, isCall := file.Stmts[0].Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Assigns) > 0 {
		return nil
	}
	if c := rules.Literal(call.Args); !c.Open && c.Words[0] != "" && !interp.IsBuiltin(c.Words[0]) {
		return c.Words
	}
	return nil
}

// throughShell sets the argv with which a shell runs the job's line: bash, or the built-in one if there are limits.
func (s *Service) throughShell(j *job, command *sandbox.Command, limits *interpret.Rules, status sandbox.Status) error {
	const maxArgument = 100 << 10
	source := []string{"-c", j.command.Line}
	// On Windows each program splits its own command line, and Git's bash does it in its own way.
	if len(j.command.Line) > maxArgument || runtime.GOOS == "windows" {
		if err := j.writeScript(status.TempOutside, ".sh", j.command.Line); err != nil {
			return err
		}
		source = []string{filepath.ToSlash(filepath.Join(status.Temp, filepath.Base(j.script)))}
	}
	if limits != nil {
		argv, env, err := interpret.Command(status.Self, *limits, source...)
		j.interpreted = true
		command.Argv = argv
		command.Env = slices.Concat(env, []string{"PATH=" + limits.Lists.Path})
		return err
	}
	if j.script == "" {
		source = []string{"-c", "--", j.command.Line, "bash"}
	}
	command.Argv = append([]string{s.bash(), "--norc"}, source...)
	return nil
}

// writeScript puts the job's script in a new file in a folder, for a shell to read.
func (j *job) writeScript(folder, extension, script string) error {
	file, err := os.CreateTemp(folder, "line-*"+extension)
	if err != nil {
		return err
	}
	j.script = file.Name()
	_, err = file.WriteString(script)
	if errors.Join(err, file.Close()) != nil {
		return fmt.Errorf("the command could not be written to %s", j.script)
	}
	return nil
}
