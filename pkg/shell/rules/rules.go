// Package rules holds commands to ALLOWED_COMMANDS and BLOCKED_COMMANDS.
//
// Lists.Check judges an argv that is about to run. Lists.Preview judges as much of
// a line as can be known before it starts.
package rules

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
)

// Lists are argv prefixes.
type Lists struct {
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

func (c Call) refused(kind error) error {
	const mostWords = 6
	shown := strings.Join(c.Words[:min(len(c.Words), mostWords)], " ")
	if c.Open || len(c.Words) > mostWords {
		shown += " …"
	}
	return fmt.Errorf("%.200q %w", strings.TrimSpace(shown), kind)
}

// Check judges a program, and what it would run in turn if it is one such as env, xargs or sh.
func (l *Lists) Check(c Call, dir string) error {
	if !l.OnlyAllowed && len(l.Blocked) == 0 {
		return nil
	}
	return l.check(c, dir, 0)
}

func (l *Lists) check(c Call, dir string, depth int) error {
	const deepest = 16
	if len(c.Words) == 0 || depth > deepest {
		return c.refused(ErrUnknown)
	}
	var own error
	if l.OnlyAllowed {
		own = judge(c, l.Allowed, func(entry []string) match { return l.allows(entry, c) }, nil, ErrUnlisted)
	}
	return worst(l.CheckBlocked(c, dir), own, l.checkWrapped(c, dir, depth+1))
}

// CheckBuiltin judges a command that the shell does itself. Only those that print need listing.
func (l *Lists) CheckBuiltin(c Call) error {
	if c.Words[0] == "echo" || c.Words[0] == "printf" {
		return l.Check(c, "")
	}
	return l.CheckBlocked(c, "")
}

// worst prefers a refusal that is certain, and among those one that no approval can lift.
func worst(errs ...error) error {
	for _, kind := range []error{ErrBlocked, ErrUnlisted, ErrUnknown} {
		if i := slices.IndexFunc(errs, func(err error) bool { return errors.Is(err, kind) }); i >= 0 {
			return errs[i]
		}
	}
	return nil
}

type match int

const (
	no match = iota
	perhaps
	yes
)

func judge(c Call, entries [][]string, test func(entry []string) match, ifYes, ifNo error) error {
	best := no
	for _, entry := range entries {
		best = max(best, test(entry))
	}
	if kind := [...]error{no: ifNo, perhaps: ErrUnknown, yes: ifYes}[best]; kind != nil {
		return c.refused(kind)
	}
	return nil
}

func (l *Lists) allows(entry []string, c Call) match {
	known := min(len(entry), len(c.Words))
	switch {
	case !l.isProgram(entry[0], c.Words[0]), !slices.Equal(entry[1:known], c.Words[1:known]):
		return no
	case known == len(entry):
		return yes
	case c.Open:
		return perhaps
	}
	return no
}

// isProgram takes another spelling only if it leads through folders that the model cannot write.
func (l *Lists) isProgram(listed, called string) bool {
	if listed == called {
		return true
	}
	if programName(listed) != programName(called) {
		return false
	}
	var files []os.FileInfo
	for _, name := range []string{listed, called} {
		folder := filepath.Dir(name)
		if name != filepath.Base(name) && (filepath.Clean(name) != filepath.FromSlash(name) ||
			(name != listed && folder != "/bin" && folder != "/usr/bin" && !slices.Contains(filepath.SplitList(l.Path), folder))) {
			return false
		}
		path, err := interp.LookPathDir("/", expand.ListEnviron("PATH="+l.Path), name)
		info, statErr := os.Stat(path)
		if err != nil || statErr != nil {
			return false
		}
		files = append(files, info)
	}
	return os.SameFile(files[0], files[1])
}

// programName is the same for every spelling that some system would take for one program.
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

// CheckBlocked judges a command by the blocklist alone, also under the name of what it links to.
func (l *Lists) CheckBlocked(c Call, dir string) error {
	if len(l.Blocked) == 0 {
		return nil
	}
	names := []string{programName(c.Words[0]), l.targetName(c.Words[0], dir)}
	return judge(c, l.Blocked, func(entry []string) match {
		switch {
		case !slices.Contains(names, programName(entry[0])):
			return no
		case hasWords(c.Words[1:], entry[1:]):
			return yes
		case c.Open:
			return perhaps
		}
		return no
	}, ErrBlocked, nil)
}

func isOption(word string) bool { return len(word) > 1 && word[0] == '-' }

// hasWords finds a blocked entry's options anywhere, and its other words in order with only
// options and their values between them. So "git push --force" stops `git -C x push origin --force`.
func hasWords(given, wanted []string) bool {
	next := 0
	for _, word := range wanted {
		if isOption(word) {
			if !hasOption(given, word) {
				return false
			}
			continue
		}
		for ; next < len(given) && given[next] != word; next++ {
			if !isOption(given[next]) && (next == 0 || !isOption(given[next-1])) {
				return false
			}
		}
		if next++; next > len(given) {
			return false
		}
	}
	return true
}

// short gives the one spelling of the two options that most programs spell alike.
func short(option string) string {
	if letter := map[string]string{"--force": "-f", "--recursive": "-r"}[option]; letter != "" {
		return letter
	}
	if isOption(option) && option[1] != '-' {
		return strings.ReplaceAll(option, "R", "r")
	}
	return option
}

// hasOption takes -rf, -fR and --recursive -f for the same.
func hasOption(given []string, option string) bool {
	option = short(option)
	var letters string
	for _, word := range given {
		word = short(word)
		if name, _, _ := strings.Cut(word, "="); word == option || name == option {
			return true
		}
		if isOption(word) && word[1] != '-' {
			letters += word[1:]
		}
	}
	return option[1] != '-' && strings.Trim(option[1:], letters) == ""
}

var harmless = regexp.MustCompile(
	`^(PWD|OLDPWD|LANG|LC_\w+|TZ|CI|DEBUG|NO_COLOR|FORCE_COLOR|COLUMNS|NODE_ENV|GOOS|GOARCH|CGO_ENABLED|RUST_LOG|RUST_BACKTRACE|GIT_(AUTHOR|COMMITTER)_\w+)$`,
)

// CheckVariable judges a change to a program's environment. One such as PATH or LD_PRELOAD would make an allowed program run another.
func (l *Lists) CheckVariable(name string) error {
	if !l.OnlyAllowed || harmless.MatchString(name) || slices.Contains(l.PassEnv, name) {
		return nil
	}
	return fmt.Errorf(
		"a command with %.100s changed %w; they can also list the variable in PASS_ENV",
		name,
		ErrUnlisted,
	)
}

// CheckScript judges the arguments of a Windows batch file, which cmd reads as a line of its own.
func (l *Lists) CheckScript(path string, args []string) error {
	extension := strings.ToLower(filepath.Ext(path))
	if l.OnlyAllowed && runtime.GOOS == "windows" && (extension == ".cmd" || extension == ".bat") &&
		strings.ContainsAny(strings.Join(args, ""), "\"&|<>^%!\r\n") {
		return fmt.Errorf("%s with any of \" & | < > ^ %% ! in its arguments %w", filepath.Base(path), ErrUnlisted)
	}
	return nil
}
