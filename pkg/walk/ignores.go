package walk

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const (
	gitFolder     = ".git"
	ignoreFile    = ".gitignore"
	maxIgnoreFile = 16 << 20
)

// ignores are the rules in force in one folder. They never change, so folders share them. nil has no rules.
type ignores struct {
	layers   []layer // the deepest ignore file first, since it has the last word
	foldCase bool
}

// A layer is one ignore file, seen from a folder at or below it.
type layer struct {
	rules   []byte
	matcher *gitignore.Matcher
	down    string // from the file's folder to this one; empty or ending in a slash
	// overruled says that this file ignores the folder, which is entered all the same.
	overruled bool
}

func newLayer(rules []byte, down string) layer {
	matcher := gitignore.New("")
	matcher.AddPatterns(rules, "")
	return layer{rules: rules, matcher: matcher, down: down}
}

// ignoresAbove gives the rules that reach start from above: from the top of its
// repository, as in git, or from the allowed folder where there is no repository.
func ignoresAbove(start policy.Place) *ignores {
	top := start.Root
	for at := start.Path; ; at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, gitFolder)); err == nil {
			top = at
			break
		}
		if filepath.Dir(at) == at {
			break
		}
	}
	var rules *ignores
	for at := top; at != start.Path; {
		if dir, err := nofollow.OpenDir(at); err == nil {
			rules = rules.within(dir, present(dir, gitFolder, ignoreFile))
			dir.Close()
		}
		name, _, _ := strings.Cut(strings.TrimLeft(start.Path[len(at):], string(filepath.Separator)), string(filepath.Separator))
		_, rules = rules.judge(name, true) // a folder that was asked for by name is entered, ignored or not
		at = filepath.Join(at, name)
	}
	return rules
}

func present(dir *nofollow.Dir, names ...string) (entries []nofollow.Entry) {
	for _, name := range names {
		if info, err := dir.Stat(name); err == nil {
			entries = append(entries, nofollow.Entry{Name: name, Type: info.Mode.Type()})
		}
	}
	return entries
}

// entered stops an overruled layer from holding the folder against what is in it, as the matcher would.
func (g *ignores) entered() *ignores {
	if g == nil || !slices.ContainsFunc(g.layers, func(l layer) bool { return l.overruled }) {
		return g
	}
	g = &ignores{layers: slices.Clone(g.layers), foldCase: g.foldCase}
	for i, l := range g.layers {
		if l.overruled {
			g.layers[i] = newLayer(slices.Concat(l.rules, []byte("\n!/"+literal.Replace(l.down))), l.down)
		}
	}
	return g
}

var literal = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?")

// within adds a folder's own rules. A repository inside another starts afresh.
func (g *ignores) within(dir *nofollow.Dir, entries []nofollow.Entry) *ignores {
	g = g.entered()
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e nofollow.Entry) bool { return e.Name == name })
	}
	if has(gitFolder) {
		config := gitConfigOf(dir.Path())
		g = (&ignores{foldCase: config.ignoreCase}).with(config.excludes).with(readSmall(dir.Join(filepath.Join(gitFolder, "info", "exclude"))))
	}
	if has(ignoreFile) {
		g = g.with(readSmall(dir.Join(ignoreFile)))
	}
	return g
}

func (g *ignores) with(rules []byte) *ignores {
	if len(rules) == 0 {
		return g
	}
	var more ignores
	if g != nil {
		more = *g
	}
	if more.foldCase {
		rules = bytes.ToLower(rules)
	}
	more.layers = append([]layer{newLayer(rules, "")}, more.layers...)
	return &more
}

// judge tells whether a name in this folder is ignored. For a folder it also gives the rules inside.
func (g *ignores) judge(name string, isFolder bool) (ignored bool, inside *ignores) {
	if g == nil {
		return false, nil
	}
	if g.foldCase {
		name = strings.ToLower(name)
	}
	if !isFolder {
		for _, l := range g.layers {
			if verdict := l.matcher.MatchDetail(l.down + name); verdict.Matched {
				return verdict.Ignored, nil
			}
		}
		return false, nil
	}

	inside, decided := &ignores{layers: slices.Clone(g.layers), foldCase: g.foldCase}, false
	for i := range inside.layers {
		l := &inside.layers[i]
		l.down += name + "/"
		verdict := l.matcher.MatchDetail(l.down)
		if verdict.Matched && !decided {
			ignored, decided = verdict.Ignored, true
		}
		l.overruled = verdict.Ignored
	}
	return ignored, inside
}

// readSmall gives nothing for a link, which git does not follow to an ignore file either.
func readSmall(path string) []byte {
	file, _, err := nofollow.Open(path, os.O_RDONLY)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxIgnoreFile))
	return data
}
