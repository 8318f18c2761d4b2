package rules

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	shells        = strings.Fields("sh bash rbash dash zsh ksh mksh ash yash fish csh tcsh")
	windowsShells = []string{"cmd", "powershell", "pwsh"}
	// plainLongOptions are a shell's long options that take no value and name no further code.
	plainLongOptions = strings.Fields("--login --noediting --noprofile --norc --posix --restricted --verbose")
)

// errInputScript refuses a shell whose commands arrive only as it runs, so that no one can judge them first.
var errInputScript = fmt.Errorf("would take its commands from its input, and so %w", ErrUnknown)

// A shellCall is what a shell's arguments say about where its commands come from.
type shellCall struct {
	hasLine, readsInput bool // -c and -s
	onlyPrints          bool // --version or --help
	// operands are the words after the options. The first is the line or the script.
	operands []string
}

// parseShell reads a shell's arguments. isKnown is false if an option is unknown or lacks its value.
func parseShell(args []string) (call shellCall, isKnown bool) {
	for len(args) > 0 && strings.IndexAny(args[0], "-+") == 0 {
		option := args[0]
		args = args[1:]
		switch {
		case option == "-", option == "--":
			call.operands = args
			return call, true
		case option == "--version", option == "--help":
			return shellCall{onlyPrints: true}, true
		case slices.Contains(plainLongOptions, option):
		case strings.HasPrefix(option, "--"):
			return call, false
		default:
			call.hasLine = call.hasLine || strings.Contains(option, "c")
			call.readsInput = call.readsInput || strings.Contains(option, "s")
			values := strings.Count(strings.ToLower(option), "o") // as in -o pipefail and -O extglob
			if values > len(args) {
				return call, false
			}
			// Dash and zsh also have names for -s.
			named := strings.ToLower(strings.Join(args[:values], " "))
			call.readsInput = call.readsInput || strings.Contains(named, "stdin")
			args = args[values:]
		}
	}
	call.operands = args
	return call, true
}

// checkShell judges what a shell would run. A real shell will run it, so all of it must be known now.
func (l *Lists) checkShell(c Call, dir string, depth int) error {
	call, isKnown := parseShell(c.Words[1:])
	switch {
	case call.onlyPrints:
		return nil
	case !isKnown, len(call.operands) == 0 && (c.Open || call.hasLine):
		return c.refused(ErrUnknown)
	case call.readsInput, len(call.operands) == 0:
		return c.refused(errInputScript)
	case call.hasLine:
		return l.preview(call.operands[0], dir, depth).Err
	case isStream(call.operands[0], dir):
		return c.refused(errInputScript)
	}
	return nil // It runs a script, which is as much a program as any other.
}

// StartupVariable names a file that bash runs before its line or script, after it has expanded the name.
const StartupVariable = "BASH_ENV"

// CheckStartupFile judges the value of StartupVariable that a program would get.
func (l *Lists) CheckStartupFile(path, dir string) error {
	if len(l.Blocked) > 0 && path != "" && (strings.ContainsAny(path, "$`") || isStream(path, dir)) {
		return Call{Words: []string{StartupVariable + "=" + path}}.refused(ErrUnknown)
	}
	return nil
}

// isStream reports whether a script's path leads to a pipe or a descriptor, as /dev/stdin and <(command) do.
// It follows links one by one, since the last of /dev/stdin's means something else in this process.
func isStream(path, dir string) bool {
	const maxLinks = 40
	for range maxLinks {
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "/") {
			path = filepath.Join(dir, path)
		}
		if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(folder, filepath.Base(path))
		}
		dir = filepath.Dir(path)
		folder := filepath.ToSlash(dir)
		if folder == "/dev" || folder == "/dev/fd" || strings.HasPrefix(folder, "/proc/") {
			return true
		}
		target, err := os.Readlink(path)
		if err != nil {
			info, err := os.Stat(path)
			return err == nil && !info.Mode().IsRegular() && !info.IsDir()
		}
		path = target
	}
	return true
}

// checkWindowsShell looks for a blocked command at each word, since these shells' syntax is not parsed.
func (l *Lists) checkWindowsShell(c Call, dir string) error {
	words := strings.Fields(strings.Join(c.Words[1:], " "))
	blocked := l.checkAnywhere(Call{Words: words}, dir, false)
	if windowsShellReadsInput(programName(c.Words[0]), words) {
		return worst(blocked, c.refused(errInputScript))
	}
	return blocked
}

// windowsShellReadsInput reports whether cmd or PowerShell, with these arguments, would take commands from its input.
func windowsShellReadsInput(name string, args []string) bool {
	hasOneStartingWith := func(starts ...string) bool {
		return slices.ContainsFunc(args, func(word string) bool {
			return slices.ContainsFunc(starts, func(start string) bool {
				return strings.HasPrefix(strings.ToLower(word), start)
			})
		})
	}
	switch {
	case name == "cmd":
		return !hasOneStartingWith("/c", "//c", "/?") // Git's bash needs the slash doubled
	case len(args) == 0, args[len(args)-1] == "-", hasOneStartingWith("-noe"): // -NoExit
		return true
	}
	// PowerShell takes any start of -Command, -File, -EncodedCommand, -Version and -Help.
	return isOption(args[0]) && !hasOneStartingWith("-c", "-f", "-en", "-ec", "-v", "-h", "-?") &&
		!slices.ContainsFunc(args, func(word string) bool { return strings.EqualFold(filepath.Ext(word), ".ps1") })
}
