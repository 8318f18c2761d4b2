package policy

import (
	"cmp"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// key returns the form in which rules compare paths. It ignores whatever some file system ignores, such as letter case.
// It does so on every system, because Linux too can mount such a file system.
func key(path string) string {
	path = filepath.ToSlash(path)
	for i := range len(path) {
		if path[i] >= utf8.RuneSelf {
			return strings.Map(foldRune, norm.NFC.String(path))
		}
	}
	return strings.ToLower(path)
}

// foldRune maps a character to the one that stands for all its cases, or drops it if it is invisible.
func foldRune(r rune) rune {
	if unicode.Is(unicode.Cf, r) { // HFS+ skips zero-width characters
		return -1
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

// A ruleSet matches paths, in the form that key returns, against named rules. The zero value has no rules.
type ruleSet struct {
	trees map[string]string // a place and all below it
	globs []globRule
	// leadsTo holds each folder above one of the trees.
	leadsTo map[string]string
	// places are the trees and the folders on PATH, as they are spelled on disk.
	places []string
}

// A globRule is a rule whose paths are given by a glob.
type globRule struct {
	name, glob string
	needs      string // text in every match, which spares most paths the glob
	onlyIn     string // if set, every match is a name in this folder, or lies below one
	exact      bool   // what lies below a match does not match
}

// addTree adds a rule for a place and all below it, both as it is spelled and with its links followed.
func (set *ruleSet) addTree(name, place string) {
	for _, tree := range set.addPlace(name, place) {
		set.trees[tree] = name
	}
}

// addExactly adds a tree under this spelling alone, and touches no file.
func (set *ruleSet) addExactly(name, place string) {
	tree := set.addSpelling(name, place)
	set.trees[tree] = name
}

// addPlace notes a place and the way to it, also with its links followed, and returns its keys.
func (set *ruleSet) addPlace(name, place string) (keys []string) {
	for _, spelled := range slices.Compact([]string{place, RealPath(place)}) {
		keys = append(keys, set.addSpelling(name, spelled))
	}
	return keys
}

// addSpelling notes one spelling of a place and the folders above it, and returns its key.
func (set *ruleSet) addSpelling(name, spelled string) string {
	if set.trees == nil {
		set.trees, set.leadsTo = map[string]string{}, map[string]string{}
	}
	tree := strings.TrimSuffix(key(spelled), "/")
	set.places = append(set.places, strings.TrimSuffix(spelled, "*"))
	for slash := strings.LastIndexByte(tree, '/'); slash >= 0; slash = strings.LastIndexByte(tree[:slash], '/') {
		set.leadsTo[tree[:slash]] = name
	}
	return tree
}

// addGlob adds a rule, and works out the text that each of its matches must hold.
func (set *ruleSet) addGlob(rule globRule) {
	literal := strings.TrimLeft(strings.TrimPrefix(rule.glob, "**/"), "*")
	if end := strings.IndexAny(literal, `*?[{\`); end >= 0 {
		literal = literal[:end]
	}
	rule.needs = strings.Trim(literal, "/")
	set.globs = append(set.globs, rule)
}

// addBelow adds a rule whose glob starts at a folder, under both spellings of that folder.
func (set *ruleSet) addBelow(folder string, rule globRule) {
	glob := key(rule.glob)
	for _, spelled := range slices.Compact([]string{key(folder), key(RealPath(folder))}) {
		rule.glob = path.Join(globEscaper.Replace(spelled), glob)
		if !strings.Contains(glob, "/") && !strings.Contains(glob, "**") {
			rule.onlyIn = strings.TrimSuffix(spelled, "/")
		}
		set.addGlob(rule)
	}
}

// globEscaper turns a path into a glob that matches only that path.
var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)

// add takes an entry as people write it: a path, or a glob that matches in any folder unless it is absolute.
func (set *ruleSet) add(name, entry string) {
	entry = cmp.Or(strings.TrimSuffix(filepath.ToSlash(entry), "/**"), "/") // a match covers what is below it anyway
	folder, glob := doublestar.SplitPattern(strings.TrimRight(entry, "/"))
	if whole, err := FullPath(entry); err == nil {
		set.addTree(name, whole) // also for a name such as [id], which only looks like a glob
		if base, err := FullPath(folder); err == nil && strings.ContainsAny(glob, "*?[{") {
			set.addBelow(base, globRule{name: name, glob: glob})
		}
		return
	}
	if base, err := FullPath(folder); err == nil {
		set.addBelow(base, globRule{name: name, glob: glob})
		return
	}
	set.addGlob(globRule{name: name, glob: "**/" + strings.TrimPrefix(path.Clean(key(entry)), "**/")})
}

// match returns the name of a rule that matches a key. With above, a match of a folder above it counts too.
func (set *ruleSet) match(place string, above bool) (name string, matched bool) {
	for at := range upward(place, above) {
		if name, matched := set.trees[at]; matched {
			return name, true
		}
	}
	for _, rule := range set.globs {
		for at := range upward(place, above && !rule.exact) {
			if !strings.Contains(at, rule.needs) {
				break
			}
			if doublestar.MatchUnvalidated(rule.glob, at) {
				return rule.name, true
			}
		}
	}
	return "", false
}

// upward yields a key and then, with above, the key of each folder above it.
func upward(place string, above bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := len(place); end >= 0 && yield(place[:end]) && above; {
			end = strings.LastIndexByte(place[:end], '/')
		}
	}
}
