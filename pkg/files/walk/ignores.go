package walk

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/git-pkgs/gitignore"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const (
	gitFolder     = ".git"
	maxIgnoreFile = 16 << 20
)

// ignoreFiles are git's and then ripgrep's. A later one overrules an earlier one, at any depth.
var ignoreFiles = []string{".gitignore", ".ignore", ".rgignore"}

// ignores are the rules in force in one folder. They never change, so folders share them. nil has no rules.
type ignores struct {
	layers   []layer // the ignore file that has the last word first
	foldCase bool
}

// A layer is one ignore file, seen from a folder at or below it.
type layer struct {
	rules   []byte
	sum     [sha256.Size]byte
	matcher func() *gitignore.Matcher
	rank    int    // its place in ignoreFiles
	down    string // from the file's folder to this one; empty or ending in a slash
	// overruled says that this file ignores the folder, which is entered all the same.
	overruled bool
}

func newLayer(rules []byte, rank int, down string) layer {
	return layer{
		rules: rules,
		sum:   sha256.Sum256(rules),
		rank:  rank,
		down:  down,
		matcher: sync.OnceValue(func() *gitignore.Matcher {
			matcher := gitignore.New("")
			matcher.AddPatterns(rules, "")
			return matcher
		}),
	}
}

// key is the same for two sets of rules only if they judge alike.
func (g *ignores) key() string {
	if g == nil {
		return ""
	}
	key := strconv.AppendBool(make([]byte, 0, 128), g.foldCase)
	for _, l := range g.layers {
		key = append(append(append(key, l.sum[:12]...), l.down...), 0, byte(l.rank))
	}
	return string(key)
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
			rules = rules.within(dir, present(dir, append([]string{gitFolder}, ignoreFiles...)))
			dir.Close()
		}
		name, _, _ := strings.Cut(
			strings.TrimLeft(start.Path[len(at):], string(filepath.Separator)),
			string(filepath.Separator),
		)
		_, rules = rules.judge(name, true) // a folder that was asked for by name is entered, ignored or not
		at = filepath.Join(at, name)
	}
	return rules
}

func present(dir *nofollow.Dir, names []string) (entries []nofollow.Entry) {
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
			g.layers[i] = newLayer(slices.Concat(l.rules, []byte("\n!/"+literal.Replace(l.down))), l.rank, l.down)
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
		fresh := &ignores{foldCase: config.ignoreCase}
		if g != nil {
			fresh.layers = slices.DeleteFunc(slices.Clone(g.layers), func(l layer) bool { return l.rank == 0 })
		}
		g = fresh.with(config.excludes, 0).with(readSmall(dir.Join(filepath.Join(gitFolder, "info", "exclude"))), 0)
	}
	for rank, name := range ignoreFiles {
		if has(name) {
			g = g.with(readSmall(dir.Join(name)), rank)
		}
	}
	return g
}

func (g *ignores) with(rules []byte, rank int) *ignores {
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
	more.layers = append([]layer{newLayer(rules, rank, "")}, more.layers...)
	slices.SortStableFunc(more.layers, func(a, b layer) int { return b.rank - a.rank })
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
			if verdict := l.matcher().MatchDetail(l.down + name); verdict.Matched {
				return verdict.Ignored, nil
			}
		}
		return false, nil
	}

	inside, decided := &ignores{layers: slices.Clone(g.layers), foldCase: g.foldCase}, false
	for i := range inside.layers {
		l := &inside.layers[i]
		l.down += name + "/"
		verdict := l.matcher().MatchDetail(l.down)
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
