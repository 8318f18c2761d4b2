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
	// gitRank is the rank of git's own ignore files, which is the index of .gitignore in ignoreFiles.
	gitRank = 0
)

// ignoreFiles are git's and then ripgrep's. A later one overrules an earlier one, at any depth.
var ignoreFiles = []string{".gitignore", ".ignore", ".rgignore"}

// ignoreRules are the rules in force in one folder. They never change, so folders share them. A nil value has no rules.
type ignoreRules struct {
	layers   []layer // An earlier layer overrules a later one.
	foldCase bool    // Git's core.ignoreCase is set.
}

// A layer is one ignore file, seen from a folder at or below it.
type layer struct {
	rules   []byte
	sum     [sha256.Size]byte
	matcher func() *gitignore.Matcher
	rank    int    // The file's index in ignoreFiles.
	prefix  string // The path from the file's folder to this one, which is empty or ends in a slash.
	// overruled says that this file ignores the folder, which is entered all the same.
	overruled bool
}

// newLayer returns the layer of an ignore file's content. The rules are parsed when they are first needed.
func newLayer(rules []byte, rank int, prefix string) layer {
	return layer{
		rules:  rules,
		sum:    sha256.Sum256(rules),
		rank:   rank,
		prefix: prefix,
		matcher: sync.OnceValue(func() *gitignore.Matcher {
			matcher := gitignore.New("")
			matcher.AddPatterns(rules, "")
			return matcher
		}),
	}
}

// key returns a string that two sets of rules share only if they judge every name alike.
func (r *ignoreRules) key() string {
	if r == nil {
		return ""
	}
	key := strconv.AppendBool(make([]byte, 0, 128), r.foldCase)
	for _, l := range r.layers {
		key = append(key, l.sum[:12]...)
		key = append(key, l.prefix...)
		key = append(key, 0, byte(l.rank))
	}
	return string(key)
}

// ignoresAbove returns the rules that reach start from the folders above it.
func ignoresAbove(start policy.Place) *ignoreRules {
	const separator = string(filepath.Separator)
	var rules *ignoreRules
	for at := topOfRules(start); at != start.Path; {
		if dir, err := nofollow.OpenDir(at); err == nil {
			rules = rules.withRulesIn(dir, existingEntries(dir, append([]string{gitFolder}, ignoreFiles...)))
			dir.Close()
		}
		below := strings.TrimLeft(start.Path[len(at):], separator)
		name, _, _ := strings.Cut(below, separator)
		_, rules = rules.judge(name, true) // A folder that was asked for by name is entered, ignored or not.
		at = filepath.Join(at, name)
	}
	return rules
}

// topOfRules returns the highest folder whose ignore files apply to start: the top of its repository, as in git, or
// the allowed folder if there is no repository.
func topOfRules(start policy.Place) string {
	for at := start.Path; ; at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, gitFolder)); err == nil {
			return at
		}
		if filepath.Dir(at) == at {
			return start.Root
		}
	}
}

// existingEntries returns the entries of dir that have one of the names, without listing dir.
func existingEntries(dir *nofollow.Dir, names []string) (entries []nofollow.Entry) {
	for _, name := range names {
		if info, err := dir.Stat(name); err == nil {
			entries = append(entries, nofollow.Entry{Name: name, Type: info.Mode.Type()})
		}
	}
	return entries
}

// afterEntering returns the rules for the inside of a folder that is entered although a layer ignores it. That layer
// gets an exception for the folder, since it would otherwise ignore everything inside.
func (r *ignoreRules) afterEntering() *ignoreRules {
	if r == nil || !slices.ContainsFunc(r.layers, func(l layer) bool { return l.overruled }) {
		return r
	}
	r = &ignoreRules{layers: slices.Clone(r.layers), foldCase: r.foldCase}
	for i, l := range r.layers {
		if l.overruled {
			exception := "\n!/" + globEscaper.Replace(l.prefix)
			r.layers[i] = newLayer(slices.Concat(l.rules, []byte(exception)), l.rank, l.prefix)
		}
	}
	return r
}

// globEscaper turns a path into a pattern that matches it.
var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?")

// withRulesIn returns r together with the ignore files among a folder's entries. If the folder is a repository, git's
// rules from above it no longer apply.
func (r *ignoreRules) withRulesIn(dir *nofollow.Dir, entries []nofollow.Entry) *ignoreRules {
	r = r.afterEntering()
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e nofollow.Entry) bool { return e.Name == name })
	}
	if has(gitFolder) {
		config := readGitConfig(dir.Path())
		fresh := &ignoreRules{foldCase: config.ignoreCase}
		if r != nil {
			fresh.layers = slices.DeleteFunc(slices.Clone(r.layers), func(l layer) bool { return l.rank == gitRank })
		}
		localExcludes := readSmallFile(dir.Join(filepath.Join(gitFolder, "info", "exclude")))
		r = fresh.withLayer(config.excludes, gitRank).withLayer(localExcludes, gitRank)
	}
	for rank, name := range ignoreFiles {
		if has(name) {
			r = r.withLayer(readSmallFile(dir.Join(name)), rank)
		}
	}
	return r
}

// withLayer returns r together with one more ignore file, which overrules those of the same or a lower rank.
func (r *ignoreRules) withLayer(rules []byte, rank int) *ignoreRules {
	if len(rules) == 0 {
		return r
	}
	var more ignoreRules
	if r != nil {
		more = *r
	}
	if more.foldCase {
		rules = bytes.ToLower(rules)
	}
	more.layers = append([]layer{newLayer(rules, rank, "")}, more.layers...)
	slices.SortStableFunc(more.layers, func(a, b layer) int { return b.rank - a.rank })
	return &more
}

// judge reports whether a name in this folder is ignored. For a folder it also returns the rules that reach inside.
func (r *ignoreRules) judge(name string, isFolder bool) (ignored bool, inside *ignoreRules) {
	if r == nil {
		return false, nil
	}
	if r.foldCase {
		name = strings.ToLower(name)
	}
	if !isFolder {
		for _, l := range r.layers {
			if verdict := l.matcher().MatchDetail(l.prefix + name); verdict.Matched {
				return verdict.Ignored, nil
			}
		}
		return false, nil
	}

	inside = &ignoreRules{layers: slices.Clone(r.layers), foldCase: r.foldCase}
	decided := false
	for i := range inside.layers {
		l := &inside.layers[i]
		l.prefix += name + "/"
		verdict := l.matcher().MatchDetail(l.prefix)
		if verdict.Matched && !decided {
			ignored = verdict.Ignored
			decided = true
		}
		l.overruled = verdict.Ignored
	}
	return ignored, inside
}

// readSmallFile returns up to maxIgnoreFile bytes of a file, or nil if it cannot be opened. Like git, it does not
// follow a link to an ignore file.
func readSmallFile(path string) []byte {
	file, _, err := nofollow.Open(path, os.O_RDONLY)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxIgnoreFile))
	return data
}
