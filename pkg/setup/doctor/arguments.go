package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
)

var (
	unexpanded    = lazy.Regexp(`^\$[A-Z_]+(?:$|[/:])|[:;]\$[A-Z_]+|\$\{[A-Za-z_]+\}|%[A-Z_]{3,}%`)
	homeSpelling  = lazy.Regexp(`^(?:~|\$HOME|\$\{HOME\}|%USERPROFILE%)([/\\].*)?$`)
	relative      = lazy.Regexp(`^\.\.?(?:$|[/\\])|^[\w][\w./\\-]*\.(?:py|[cm]?js|ts|jar|sh|rb|php)$`)
	changesFolder = lazy.Regexp(`^(?:-C|--cwd|--chdir|--directory)(?:=|$)`)
	// These read their arguments in their own way, or in another place.
	goBetweens = lazy.Regexp(`^(?:docker|podman|ssh|wsl|(?:ba|z|da|fi)?sh|cmd|powershell|pwsh)$`)
)

func (s *server) checkArguments() {
	if goBetweens().MatchString(s.entry.Program()) &&
		(len(s.entry.Args) == 0 || !relative().MatchString(s.entry.Args[0])) ||
		slices.ContainsFunc(s.entry.Args, changesFolder().MatchString) {
		return
	}
	cwd, explained := s.written.Field("cwd").Str, false
	ignoresCwd := cwd != "" && (s.client == clients.Desktop || s.client == clients.Code)
	takesTilde := catalog.BridgeOf(s.entry.Program()) != "" || s.entry.OfficialFolders() != nil
	for i, arg := range s.entry.Args {
		set := func(path string) func() error { return s.changing(func(e *clients.Entry) { e.Args[i] = path }) }
		guess := func(item Item) {
			item.isGuess = true
			s.found(item)
		}
		first, _, hasMore := strings.Cut(arg, " -")
		switch full := inHome(arg); {
		case full != "" && (arg[0] != '~' || !takesTilde):
			item := warning(
				"unexpanded",
				fmt.Sprintf("the argument %s reaches it as it is written, since no shell expands it", arg),
				"write it as "+full,
			)
			if exists(full) {
				s.found(item.repairedBy(set(full)))
			} else {
				guess(item)
			}
		case hasMore && filepath.IsAbs(first) && exists(first) && !exists(arg):
			guess(
				fault(
					"joined-arguments",
					"one item of args holds a path and options, and no shell splits it",
					"make each word an item",
				),
			)
		case ignoresCwd && i > 0 && s.entry.Args[i-1] == "-m" && strings.HasPrefix(s.entry.Program(), "python"):
			guess(
				fault(
					"cwd",
					fmt.Sprintf("the module %s may rely on cwd, which %s ignores", arg, s.client.Title),
					fmt.Sprintf(`add "PYTHONPATH": %q to its env`, cwd),
				),
			)
		case !relative().MatchString(arg), s.client != clients.Desktop && exists(filepath.Join(s.launcher.Dir, arg)):
		case ignoresCwd && filepath.IsAbs(cwd) && exists(filepath.Join(cwd, arg)):
			full, explained = filepath.Join(cwd, arg), true
			s.found(
				fault(
					"cwd",
					fmt.Sprintf("the argument %s relies on cwd, which %s ignores", arg, s.client.Title),
					"write it as "+full,
				).repairedBy(
					set(full),
				),
			)
		case s.client == clients.Desktop:
			item := fault(
				"relative-path",
				fmt.Sprintf(
					"the argument %s is a relative path, and Desktop starts servers in no folder of yours",
					arg,
				),
				"write the full path",
			)
			item.isGuess = arg[0] != '.' // next.js may be a name
			s.found(item)
		}
	}
	if ignoresCwd && !explained {
		s.found(Item{Level: Note, Code: "cwd", Text: s.client.Title + " ignores its cwd"})
	}
}

// inHome gives the path that a word means if it starts with a name for the home folder.
func inHome(word string) string {
	home, _ := os.UserHomeDir()
	if found := homeSpelling().FindStringSubmatch(word); found != nil {
		return filepath.Join(home, found[1])
	}
	return ""
}
