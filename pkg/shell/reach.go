package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/rules"
	"github.com/drawbridge-mcp/drawbridge/pkg/supervise"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// readers are the programs that write no file, whatever their arguments. A line of these alone needs no snapshot.
var readers = strings.Fields(
	"cat cd cut df du echo false grep head ls printf pwd seq sleep stat tail test tr true wc which",
)

// maxNamed is how many of a line's paths are looked at.
const maxNamed = 200

// reachOf returns what a line that starts in dir shows of the files that it will change. It is a guess, which only
// chooses what to keep first.
func reachOf(line, dir string) supervise.Reach {
	file, err := rules.Parse(line)
	if err != nil {
		return supervise.Reach{}
	}
	reach := supervise.Reach{ChangesNothing: true}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Redirect:
			if isWriting(node) {
				reach.ChangesNothing = false
				reach.Named = append(reach.Named, pathsOf(node.Word, dir)...)
			}
		case *syntax.FuncDecl, *syntax.DeclClause, *syntax.Assign: // These could give a reader's name another meaning.
			reach.ChangesNothing = false
		case *syntax.CallExpr:
			if len(node.Args) > 0 {
				dir = addCall(&reach, node.Args, dir)
			}
		}
		return true
	})
	return reach
}

// isWriting reports whether a redirect may open a file for writing.
func isWriting(redirect *syntax.Redirect) bool {
	target := redirect.Word.Lit()
	switch redirect.Op {
	case syntax.RdrIn, syntax.DplIn, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		return false
	case syntax.DplOut:
		return target != "1" && target != "2"
	}
	return target != "/dev/null"
}

// addCall adds the paths among a command's words, and returns the folder that the next command runs in.
func addCall(reach *supervise.Reach, words []*syntax.Word, dir string) string {
	program := words[0].Lit()
	for _, system := range []string{"/bin/", "/usr/bin/"} {
		program = strings.TrimPrefix(program, system)
	}
	reach.ChangesNothing = reach.ChangesNothing && slices.Contains(readers, program)
	for _, word := range words[1:] {
		if len(reach.Named) >= maxNamed {
			break
		}
		paths := slices.DeleteFunc(pathsOf(word, dir), func(path string) bool {
			return !ondisk.Exists(path) && (filepath.Dir(path) == dir || !ondisk.Exists(filepath.Dir(path)))
		})
		reach.Named = append(reach.Named, paths...)
		if program == "rm" {
			reach.Removed = append(reach.Removed, paths...)
		}
		if program == "cd" && len(paths) == 1 {
			dir = paths[0]
		}
	}
	return dir
}

// pathsOf returns the full paths that a word would name in dir, once its quotes, its ~ and its globs are dealt with.
func pathsOf(word *syntax.Word, dir string) (paths []string) {
	home, _ := os.UserHomeDir()
	config := expand.Config{Env: expand.ListEnviron("HOME="+home, "PWD="+dir), NoUnset: true}
	if strings.ContainsAny(word.Lit(), "{") { // Braces can stand for any number of words.
		return nil
	}
	pattern, err := expand.Literal(&config, word)
	if err != nil || pattern == "" || pattern[0] == '-' {
		return nil
	}
	path, err := policy.FullPath(pattern)
	if err != nil {
		path = filepath.Join(dir, pattern)
	}
	if matches, _ := filepath.Glob(path); matches != nil && !ondisk.Exists(path) {
		return matches[:min(len(matches), maxNamed)]
	}
	return []string{path}
}

// onlyFetches reports whether a line is one git command that sends nothing.
func onlyFetches(line string) bool {
	argv := directArgv(line)
	return len(argv) > 1 && argv[0] == "git" && slices.Contains([]string{"pull", "fetch", "clone"}, argv[1])
}
