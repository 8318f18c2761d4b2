package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
)

var (
	// homePrefix matches a path that starts with a name for the home folder. Its group is the rest of the path.
	homePrefix = lazy.Regexp(`^(?:~|\$HOME|\$\{HOME\}|%USERPROFILE%)([/\\].*)?$`)
	// relativePath matches a path that starts with a dot, or a script's name with no full path.
	relativePath = lazy.Regexp(`^\.\.?(?:$|[/\\])|^[\w][\w./\\-]*\.(?:py|[cm]?js|ts|jar|sh|rb|php)$`)
	// folderOption matches an option with which a program changes its own folder.
	folderOption = lazy.Regexp(`^(?:-C|--cwd|--chdir|--directory)(?:=|$)`)
	// wrapperProgram matches the programs that read their arguments in their own way, or in another place.
	wrapperProgram = lazy.Regexp(`^(?:docker|podman|ssh|wsl|(?:ba|z|da|fi)?sh|cmd|powershell|pwsh)$`)
)

// checkArguments finds arguments that would work in a terminal, and do not work as the client passes them.
func (s *server) checkArguments() {
	args := s.entry.Args
	runsScript := len(args) > 0 && relativePath().MatchString(args[0])
	if wrapperProgram().MatchString(s.entry.Program()) && !runsScript {
		return
	}
	if slices.ContainsFunc(args, folderOption().MatchString) {
		return
	}
	cwdExplained := false
	for i := range args {
		if item, found := s.argumentFinding(i); found {
			s.add(item)
			cwdExplained = cwdExplained || item.Code == "cwd" && !item.isGuess
		}
	}
	if s.ignoredCwd() != "" && !cwdExplained {
		s.add(note("cwd", s.client.Title+" ignores its cwd"))
	}
}

// ignoredCwd returns the entry's cwd if it has one that its client ignores, or else "".
func (s *server) ignoredCwd() string {
	if !isClaude(s.client) {
		return ""
	}
	return s.written.Field("cwd").Str
}

// argumentFinding returns what is wrong with the entry's argument at index i, if anything is.
func (s *server) argumentFinding(i int) (Item, bool) {
	arg := s.entry.Args[i]
	if full := expandHome(arg); full != "" && (arg[0] != '~' || !s.expandsTilde()) {
		text := fmt.Sprintf("the argument %s reaches it as it is written, since no shell expands it", arg)
		item := warning("unexpanded", text, "write it as "+full)
		if !ondisk.Exists(full) {
			return item.asGuess(), true
		}
		return item.repairedBy(s.setArgument(i, full)), true
	}
	path, _, hasOptions := strings.Cut(arg, " -")
	if hasOptions && filepath.IsAbs(path) && ondisk.Exists(path) && !ondisk.Exists(arg) {
		text := "one item of args holds a path and options, and no shell splits it"
		return fault("joined-arguments", text, "make each word an item").asGuess(), true
	}
	isPythonModule := i > 0 && s.entry.Args[i-1] == "-m" && strings.HasPrefix(s.entry.Program(), "python")
	if cwd := s.ignoredCwd(); cwd != "" && isPythonModule {
		text := fmt.Sprintf("the module %s may rely on cwd, which %s ignores", arg, s.client.Title)
		return fault("cwd", text, fmt.Sprintf(`add "PYTHONPATH": %q to its env`, cwd)).asGuess(), true
	}
	if relativePath().MatchString(arg) {
		return s.relativePathFinding(i)
	}
	return Item{}, false
}

// relativePathFinding returns why the server will not find the relative path at index i, if it will not.
func (s *server) relativePathFinding(i int) (Item, bool) {
	arg := s.entry.Args[i]
	if s.client != clients.Desktop && ondisk.Exists(filepath.Join(s.launcher.Dir, arg)) {
		return Item{}, false
	}
	if full := filepath.Join(s.ignoredCwd(), arg); filepath.IsAbs(s.ignoredCwd()) && ondisk.Exists(full) {
		text := fmt.Sprintf("the argument %s relies on cwd, which %s ignores", arg, s.client.Title)
		return fault("cwd", text, "write it as "+full).repairedBy(s.setArgument(i, full)), true
	}
	if s.client != clients.Desktop {
		return Item{}, false
	}
	text := fmt.Sprintf("the argument %s is a relative path, and Desktop starts servers in no folder of yours", arg)
	item := fault("relative-path", text, "write the full path")
	item.isGuess = arg[0] != '.' // A word such as next.js may be a name and no path.
	return item, true
}

// expandsTilde reports whether the server is known to expand ~ in its arguments by itself.
func (s *server) expandsTilde() bool { return s.bridge() != "" || s.entry.OfficialFolders() != nil }

// setArgument returns a repair that replaces the argument at index i.
func (s *server) setArgument(i int, value string) func() error {
	return s.editEntry(func(e *clients.Entry) { e.Args[i] = value })
}

// expandHome returns the full path that a word means if it starts with a name for the home folder, or else "".
func expandHome(word string) string {
	found := homePrefix().FindStringSubmatch(word)
	if found == nil {
		return ""
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(home, found[1])
}
