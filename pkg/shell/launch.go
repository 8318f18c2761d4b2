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
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const approvalKind = "command"

func findBash(p *policy.Policy) string {
	candidates := []string{
		"/opt/homebrew/bin/bash",
		"/usr/local/bin/bash",
		"/bin/bash",
		"bash",
	} // macOS's own is from 2007
	if runtime.GOOS == "windows" { // where the bash on PATH is WSL's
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

func (s *Service) hasLists() bool {
	return len(s.policy.AllowedCommands)+len(s.policy.BlockedCommands) > 0
}

// launch checks a line and starts it.
func (s *Service) launch(ctx context.Context, c Command) (*job, error) {
	switch {
	case strings.TrimSpace(c.Line) == "":
		return nil, errors.New("the command is empty")
	case len(c.Line) > maxLine:
		return nil, fmt.Errorf(
			"the command is over the limit of %d MB; pass its data as stdin, or put it in a file",
			maxLine>>20,
		)
	case strings.Contains(c.Line, "\x00"):
		return nil, errors.New("the command holds a NUL character, which no shell can read")
	}
	dir, err := s.folder(c.Dir)
	if err != nil {
		return nil, err
	}
	status, err := s.fence.Status(ctx)
	if err != nil {
		return nil, err
	}
	audit.Note(ctx, "cwd", dir)
	audit.Note(ctx, "sandbox", status.Mechanism)
	rules, err := s.admit(ctx, c, dir, status)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	crowded := len(s.running) >= maxRunning
	s.mu.Unlock()
	if crowded {
		return nil, fmt.Errorf("%d commands are already running; wait for some, or use stop_job", maxRunning)
	}

	j := newJob(s, c, dir)
	command := sandbox.Command{Dir: dir, Input: c.background || c.Stdin != "", TTY: c.TTY}
	if rules == nil {
		// If that fails, bash says why in its own words, or runs a script that has no #! line.
		if command.Argv = direct(c.Line); command.Argv != nil && j.start(ctx, command) == nil {
			return j, nil
		}
	}
	if err = s.throughShell(j, &command, rules, status); err == nil {
		err = j.start(ctx, command)
	}
	if err != nil {
		j.removeScript()
		return nil, err
	}
	return j, nil
}

// admit gives the rules under which the line must be interpreted, or nil if bash can have it.
func (s *Service) admit(ctx context.Context, c Command, dir string, status sandbox.Status) (*interpret.Rules, error) {
	p, needsPerson := s.policy, status.Mechanism == sandbox.None
	if !needsPerson && !s.hasLists() && s.HasBash() {
		return nil, nil
	}
	limits := &interpret.Rules{Lists: rules.Lists{
		Allowed: slices.Clone(
			p.AllowedCommands,
		),
		Blocked:     p.BlockedCommands,
		OnlyAllowed: needsPerson || len(p.AllowedCommands) > 0,
		Path:        sandbox.Getenv(status.Env, "PATH"),
		PassEnv:     p.PassEnv,
	}}
	if runtime.GOOS == "windows" && s.HasBash() {
		limits.Lists.Path += string(filepath.ListSeparator) + filepath.Join(s.bash(), `..\..\usr\bin`)
	}
	if !status.Fenced() {
		limits.Paths = &p.Settings
	}
	if needsPerson {
		standing, err := s.approvals.Standing(approvalKind)
		if err != nil {
			return nil, err
		}
		for _, entry := range standing {
			limits.Lists.Allowed = append(limits.Lists.Allowed, strings.Fields(entry))
		}
	}

	verdict := limits.Lists.Preview(c.Line, dir)
	switch {
	case verdict.Err == nil && !verdict.Unsettled && !limits.Lists.OnlyAllowed && s.HasBash(): // all that it runs is known, and not blocked
		return nil, nil
	case verdict.Err == nil, !needsPerson && errors.Is(verdict.Err, rules.ErrUnknown):
		return limits, nil
	case !needsPerson, errors.Is(verdict.Err, rules.ErrBlocked):
		return nil, policy.Refuse("nothing was run: %v", verdict.Err)
	}
	if err := s.approvals.Require(ctx, requestFor(c, dir, verdict.Missing)); err != nil {
		return nil, err
	}
	if len(p.BlockedCommands) == 0 && s.HasBash() {
		return nil, nil
	}
	limits.Lists.OnlyAllowed = false
	return limits, nil
}

func requestFor(c Command, dir string, standing []string) approval.Request {
	r := approval.Request{
		Kind: approvalKind, Subject: c.Line, Standing: standing,
		Question: "Run this command in " + dir + "? It cannot be confined here, so it can do all that you can.",
	}
	if c.Stdin != "" {
		r.Subject += "\n\nwith this input:\n\n" + c.Stdin
	}
	if c.background {
		r.Question += " It runs in the background, and the model can type into it."
	}
	return r
}

// direct gives the argv of a line that is one program with plain arguments, which then needs no shell.
func direct(line string) []string {
	const longest = 4 << 10
	if runtime.GOOS == "windows" || len(line) > longest || strings.ContainsAny(line, "|&;<>$`\\\r") {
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

// throughShell sets the argv that has a shell run the job's line.
func (s *Service) throughShell(
	j *job,
	command *sandbox.Command,
	rules *interpret.Rules,
	status sandbox.Status,
) (err error) {
	const longestArgument = 100 << 10
	source := []string{"-c", j.line}
	// On Windows each program splits its own command line, and Git's bash does it in its own way.
	if len(j.line) > longestArgument || runtime.GOOS == "windows" {
		file, err := os.CreateTemp(status.TempOutside, "line-*.sh")
		if err != nil {
			return err
		}
		j.script, source = file.Name(), []string{
			filepath.ToSlash(filepath.Join(status.Temp, filepath.Base(file.Name()))),
		}
		if _, err := file.WriteString(j.line); errors.Join(err, file.Close()) != nil {
			return fmt.Errorf("the command could not be written to %s", j.script)
		}
	}
	if rules != nil {
		j.interpreted = true
		command.Argv, command.Env, err = interpret.Command(*rules, source...)
		command.Env = append(command.Env, "PATH="+rules.Lists.Path)
		return err
	}
	if j.script == "" {
		source = []string{"-c", "--", j.line, "bash"}
	}
	command.Argv = append([]string{s.bash(), "--norc"}, source...)
	return nil
}
