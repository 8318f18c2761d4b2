package rules

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// checkAllowed judges a command by the allowlist alone.
func (l *Lists) checkAllowed(c Call) error {
	if !l.OnlyAllowed {
		return nil
	}
	switch bestMatch(l.Allowed, func(entry []string) match { return l.matchAllowed(entry, c) }) {
	case noMatch:
		return c.refused(ErrUnlisted)
	case mayMatch:
		return c.refused(ErrUnknown)
	}
	return nil
}

// matchAllowed compares a call with an entry of the allowlist, which must be its start word for word.
func (l *Lists) matchAllowed(entry []string, c Call) match {
	known := min(len(entry), len(c.Words))
	switch {
	case !l.isProgram(entry[0], c.Words[0]), !slices.Equal(entry[1:known], c.Words[1:known]):
		return noMatch
	case known == len(entry):
		return fullMatch
	case c.Open:
		return mayMatch
	}
	return noMatch
}

// isProgram reports whether a call names the listed program. Another spelling counts only if it leads to the same file
// through folders that the model cannot write.
func (l *Lists) isProgram(listed, called string) bool {
	if listed == called {
		return true
	}
	if programName(listed) != programName(called) {
		return false
	}
	if called != filepath.Base(called) && !l.isProgramFolder(filepath.Dir(called)) {
		return false
	}
	listedFile, calledFile := l.statProgram(listed), l.statProgram(called)
	return listedFile != nil && calledFile != nil && os.SameFile(listedFile, calledFile)
}

// isProgramFolder reports whether a folder is the system's for programs, or is on the original PATH.
func (l *Lists) isProgramFolder(folder string) bool {
	return folder == "/bin" || folder == "/usr/bin" || slices.Contains(filepath.SplitList(l.Path), folder)
}

// statProgram describes the program that a name or a path means. It returns nil if there is none, and for a path with
// parts such as .., which could lead through any folder.
func (l *Lists) statProgram(name string) os.FileInfo {
	if name != filepath.Base(name) && filepath.Clean(name) != filepath.FromSlash(name) {
		return nil
	}
	path, err := interp.LookPathDir("/", expand.ListEnviron("PATH="+l.Path), name)
	if err != nil {
		return nil
	}
	info, _ := os.Stat(path)
	return info
}

// harmlessVariable matches the variables with which no program can be made to run another.
var harmlessVariable = lazy.Regexp(`^(PWD|OLDPWD|LANG|LC_\w+|TZ|CI|DEBUG|NO_COLOR|FORCE_COLOR|COLUMNS|NODE_ENV|` +
	`GOOS|GOARCH|CGO_ENABLED|RUST_LOG|RUST_BACKTRACE|GIT_(AUTHOR|COMMITTER)_\w+)$`)

// CheckVariable judges a change to a program's environment. One such as PATH or LD_PRELOAD would make an allowed
// program run another.
func (l *Lists) CheckVariable(name string) error {
	if !l.OnlyAllowed || harmlessVariable().MatchString(name) || slices.Contains(l.PassEnv, name) {
		return nil
	}
	const format = "a command with %.100s changed %w; they can also list the variable in PASS_ENV"
	return fmt.Errorf(format, name, ErrUnlisted)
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
