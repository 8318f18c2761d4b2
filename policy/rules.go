package policy

import (
	"cmp"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// key is the form in which rules compare paths. It ignores whatever some file
// system ignores, on every system, because Linux too can mount one that does.
func key(path string) string {
	path = filepath.ToSlash(path)
	for i := range len(path) {
		if path[i] >= utf8.RuneSelf {
			return strings.Map(foldRune, norm.NFC.String(path))
		}
	}
	return strings.ToLower(path)
}

func foldRune(r rune) rune {
	if unicode.Is(unicode.Cf, r) { // HFS+ skips zero-width characters
		return -1
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

// A ruleSet matches keys. Each match gives the name of its rule.
type ruleSet struct {
	trees map[string]string // a place and all below it
	globs []globRule
	// leadsTo holds each folder above one of the trees.
	leadsTo map[string]string
	// places are the trees and the folders on PATH, as they are spelled on disk.
	places []string
}

type globRule struct {
	name, glob string
	needs      string // text in every match, which spares most paths the glob
	onlyIn     string // if set, every match is a name in this folder, or lies below one
	exact      bool   // what lies below a match does not match
}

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

// addPlace notes a place and the way to it, also with its links followed, and gives its keys.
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
		if rule.glob = path.Join(
			globEscaper.Replace(spelled),
			glob,
		); !strings.Contains(glob, "/") &&
			!strings.Contains(glob, "**") {
			rule.onlyIn = strings.TrimSuffix(spelled, "/")
		}
		set.addGlob(rule)
	}
}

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

// match looks at the place itself, and at the folders above it too if asked.
func (set *ruleSet) match(place string, above bool) (name string, matched bool) {
	for at := range upward(place, above) {
		if name, matched = set.trees[at]; matched {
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

// upward gives a key and then, if asked, each folder above it.
func upward(place string, above bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := len(place); end >= 0 && yield(place[:end]) && above; {
			end = strings.LastIndexByte(place[:end], '/')
		}
	}
}

// rules are the denied and never-writable paths under one set of settings.
type rules struct {
	denied, protected ruleSet
	mustBeFolders     []string
	home, drives      string
}

func newRules(s Settings) *rules {
	r := &rules{home: key(thisHost().home), drives: strings.TrimSuffix(key(thisHost().drives), "/") + "/"}
	inForce := func(name string) bool { return !slices.Contains(s.Lift, name) }
	addPlaces := func(set *ruleSet, places []string) {
		for _, place := range places {
			if !inForce(place) || (place[0] == '/' && filepath.Separator != '/') {
				continue
			}
			set.add(place, place)
			if moved := relocated(place); moved != "" {
				set.add(place, moved)
			}
		}
	}

	addPlaces(&r.denied, deniedPlaces)
	r.denied.add(ruleHome, defaultHome)
	r.denied.addTree(ruleHome, s.Home)
	if s.RelayDir != "" && inForce(ruleRelay) {
		r.denied.addTree(ruleRelay, s.RelayDir)
	}
	for _, glob := range s.DeniedPaths {
		r.denied.add("DENIED_PATHS entry "+glob, glob)
	}
	for _, place := range s.hidden {
		r.denied.addTree(ruleOtherSide, place)
	}

	addPlaces(&r.protected, protectedPlaces)
	for _, place := range s.protected {
		r.protected.addTree(ruleOtherSide, place)
	}
	for _, rule := range projectRules {
		for _, glob := range rule.globs {
			if inForce(rule.name) {
				r.protected.addGlob(globRule{name: rule.name, glob: "**/" + glob})
			}
		}
	}
	r.mustBeFolders = slices.DeleteFunc(slices.Clone(mustBeFolders), func(name string) bool { return !inForce(name) })
	if inForce(ruleSkills) {
		for _, folder := range s.SkillsPath {
			r.protected.addTree(ruleSkills, folder)
		}
	}
	if inForce(rulePath) {
		for _, folder := range programFolders(s.programs) {
			// The folder and the names in it. Nothing deeper is found through PATH.
			r.protected.addPlace(rulePath, folder)
			r.protected.addBelow(folder, globRule{name: rulePath, exact: true})
			r.protected.addBelow(folder, globRule{name: rulePath, glob: "*", exact: true})
		}
	}
	if inForce(ruleBinaries) {
		for _, place := range ownPlaces() {
			r.protected.addTree(ruleBinaries, place)
		}
	}
	return r
}

// relocated gives where a built-in place is when a variable has moved its folder.
func relocated(place string) string {
	for _, move := range [][2]string{
		{"~/.config/", "XDG_CONFIG_HOME"}, {"~/.local/share/", "XDG_DATA_HOME"}, {"~/.claude/", "CLAUDE_CONFIG_DIR"},
		{"~/AppData/Roaming/", "APPDATA"}, {"~/AppData/Local/", "LOCALAPPDATA"},
	} {
		if rest, below := strings.CutPrefix(place, move[0]); below && filepath.IsAbs(os.Getenv(move[1])) {
			return filepath.Join(os.Getenv(move[1]), rest)
		}
	}
	return ""
}

func programFolders(more []string) []string {
	var folders []string
	for _, entry := range slices.Concat(filepath.SplitList(os.Getenv("PATH")), personalPrograms, more) {
		if folder, err := FullPath(entry); err == nil && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// find matches a key against a set. Under WSL, a Windows profile counts as the home folder too.
func (r *rules) find(set *ruleSet, place string, above bool) (name string, matched bool) {
	if name, matched = set.match(place, above); matched {
		return name, true
	}
	if atHome, inProfile := r.asHome(place); inProfile && atHome != r.home {
		return set.match(atHome, above)
	}
	return "", false
}

// asHome gives the key in the home folder that stands for one in a Windows profile.
func (r *rules) asHome(place string) (atHome string, inProfile bool) {
	if onDrive, ok := strings.CutPrefix(place, r.drives); ok {
		if parts := strings.SplitN(onDrive, "/", 4); len(parts) >= 3 && len(parts[0]) == 1 && parts[1] == "users" {
			return strings.Join(append([]string{r.home}, parts[3:]...), "/"), true
		}
	}
	return "", false
}

// neverWritable finds the rule that keeps a file, or a folder, from being put at a key or taken from it.
func (r *rules) neverWritable(place string, isFolder bool) (name string, matched bool) {
	if name, matched = r.find(&r.protected, place, true); matched || isFolder {
		return name, matched
	}
	if name = path.Base(place); slices.Contains(r.mustBeFolders, name) {
		return name, true
	}
	// A link in place of ~/.config would lead ~/.config/autostart to a writable folder.
	if name, matched = r.protected.leadsTo[place]; !matched {
		name, matched = r.denied.leadsTo[place]
	}
	return name, matched
}

// reaches reports whether a rule of a set that starts at a fixed place could match below the folder at a key.
func (r *rules) reaches(set *ruleSet, folder string) bool {
	if atHome, inProfile := r.asHome(folder); inProfile {
		if _, leads := set.leadsTo[atHome]; leads {
			return true
		}
	} else if strings.HasPrefix(folder+"/", r.drives) && strings.Count(folder+"/", "/")-strings.Count(r.drives, "/") < 3 {
		return true // it may lead to a profile
	}
	_, leads := set.leadsTo[folder]
	return leads
}

// deniesIn reports whether a rule could deny something below the folder at a key.
func (r *rules) deniesIn(folder string) bool {
	return r.reaches(&r.denied, folder) || slices.ContainsFunc(r.denied.globs, func(rule globRule) bool {
		_, above := below(folder, rule.onlyIn, '/')
		return rule.onlyIn == "" || above
	})
}
