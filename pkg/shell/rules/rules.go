// Package rules holds commands to ALLOWED_COMMANDS and BLOCKED_COMMANDS.
//
// Lists.Check judges an argv that is about to run. Lists.Preview judges as much of
// a line as can be known before it starts.
package rules

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
)

// Lists are the rules that commands are held to. They are safe for concurrent use.
type Lists struct {
	// Each entry of Allowed and Blocked is the start of an argv, and has at least one word.
	Allowed, Blocked [][]string
	// OnlyAllowed refuses what is not in Allowed, even if that is empty.
	OnlyAllowed bool
	// Path is the PATH that commands start with. Its folders are never writable.
	Path string
	// PassEnv names further variables that a line may change.
	PassEnv []string
}

// A Call is a command's argv, or as much of its start as is known.
type Call struct {
	Words []string
	// Open says that unknown words follow.
	Open bool
}

// The kinds of refusal.
var (
	ErrBlocked  = errors.New("is one of BLOCKED_COMMANDS, which only the person can change")
	ErrUnlisted = errors.New("is not one of ALLOWED_COMMANDS, which only the person can change")
	// ErrUnknown is about a command that cannot be judged before it runs.
	ErrUnknown = errors.New(
		"cannot be checked against ALLOWED_COMMANDS and BLOCKED_COMMANDS; write the command out, and run it directly",
	)
)

// refused returns a refusal of a kind, which quotes the start of the call.
func (c Call) refused(kind error) error {
	const maxWords = 6
	shown := strings.Join(c.Words[:min(len(c.Words), maxWords)], " ")
	if c.Open || len(c.Words) > maxWords {
		shown += " …"
	}
	return fmt.Errorf("%.200q %w", strings.TrimSpace(shown), kind)
}

// Check returns an error if the lists refuse a program that runs in dir, or what it would run in turn if it is one such
// as env, xargs or sh.
func (l *Lists) Check(c Call, dir string) error {
	if !l.OnlyAllowed && len(l.Blocked) == 0 {
		return nil
	}
	return l.check(c, dir, 0)
}

// check is Check for a program that is wrapped in depth others.
func (l *Lists) check(c Call, dir string, depth int) error {
	const maxDepth = 16
	if len(c.Words) == 0 || depth > maxDepth {
		return c.refused(ErrUnknown)
	}
	return worst(l.CheckBlocked(c, dir), l.checkAllowed(c), l.checkWrapped(c, dir, depth+1))
}

// CheckBuiltin judges a command that the shell does itself. Only those that print need listing.
func (l *Lists) CheckBuiltin(c Call) error {
	if c.Words[0] == "echo" || c.Words[0] == "printf" {
		return l.Check(c, "")
	}
	return l.CheckBlocked(c, "")
}

// worst returns the gravest of the refusals, or nil. It prefers one that is certain, and among those one that no
// approval can lift.
func worst(errs ...error) error {
	for _, kind := range []error{ErrBlocked, ErrUnlisted, ErrUnknown} {
		if i := slices.IndexFunc(errs, func(err error) bool { return errors.Is(err, kind) }); i >= 0 {
			return errs[i]
		}
	}
	return nil
}

// A match says whether a call fits an entry of a list.
type match int

const (
	noMatch  match = iota
	mayMatch       // It depends on the call's unknown words.
	fullMatch
)

// bestMatch returns the closest match that any of the entries has.
func bestMatch(entries [][]string, matchEntry func(entry []string) match) match {
	best := noMatch
	for _, entry := range entries {
		best = max(best, matchEntry(entry))
	}
	return best
}

// programName returns a name that is the same for every spelling that some system would take for one program.
func programName(path string) string {
	name := strings.ToLower(filepath.Base(path))
	if extension := filepath.Ext(name); slices.Contains([]string{".exe", ".com", ".cmd", ".bat"}, extension) {
		return strings.TrimSuffix(name, extension)
	}
	return name
}

// targetName returns the programName of the file that a command leads to, or "" if it is no program.
func (l *Lists) targetName(command, dir string) string {
	path, err := interp.LookPathDir(dir, expand.ListEnviron("PATH="+l.Path), command)
	if err != nil {
		return ""
	}
	target, _ := filepath.EvalSymlinks(path)
	return programName(target)
}

func isOption(word string) bool { return len(word) > 1 && word[0] == '-' }
