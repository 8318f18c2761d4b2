package policy

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// rules are the denied and never-writable paths under one set of settings.
type rules struct {
	denied, protected ruleSet
	mustBeFolders     []string
	home, drives      string
}

// newRules builds the rules for some settings. It follows the links to each place, so it touches the disk.
func newRules(s Settings) *rules {
	h := thisHost()
	r := &rules{home: key(h.home), drives: strings.TrimSuffix(key(h.drives), "/") + "/"}
	r.addDenied(s)
	r.addProtected(s)
	return r
}

// inForce reports whether a built-in rule applies, which it does unless the config file lifts it.
func (s Settings) inForce(rule string) bool { return !slices.Contains(s.Lift, rule) }

// addBuiltIn adds those of the built-in places that are in force. Each place is the name of its own rule.
func (set *ruleSet) addBuiltIn(s Settings, places []string) {
	for _, place := range places {
		isForAnotherSystem := place[0] == '/' && filepath.Separator != '/'
		if !s.inForce(place) || isForAnotherSystem {
			continue
		}
		set.add(place, place)
		if moved := relocated(place); moved != "" {
			set.add(place, moved)
		}
	}
}

// addDenied adds the rules for what no tool may read.
func (r *rules) addDenied(s Settings) {
	r.denied.addBuiltIn(s, deniedPlaces)
	r.denied.add(ruleHome, defaultHome)
	r.denied.addTree(ruleHome, s.Home)
	if s.RelayDir != "" && s.inForce(ruleRelay) {
		r.denied.addTree(ruleRelay, s.RelayDir)
	}
	for _, glob := range s.DeniedPaths {
		if s.Ceiling != nil && slices.Contains(s.Ceiling.deniedPaths, glob) {
			r.denied.add("your organisation's managed policy, "+s.Ceiling.Path+", denies "+glob, glob)
		} else {
			r.denied.add("DENIED_PATHS entry "+glob, glob)
		}
	}
	for _, place := range s.hidden {
		r.denied.addTree(ruleOtherSide, place)
	}
}

// addProtected adds the rules for what no tool may write.
func (r *rules) addProtected(s Settings) {
	r.protected.addBuiltIn(s, protectedPlaces)
	for _, place := range s.protected {
		r.protected.addTree(ruleOtherSide, place)
	}
	for _, rule := range projectRules {
		if !s.inForce(rule.name) {
			continue
		}
		for _, glob := range rule.globs {
			r.protected.addGlob(globRule{name: rule.name, glob: "**/" + glob})
		}
	}
	r.mustBeFolders = slices.DeleteFunc(slices.Clone(mustBeFolders), func(name string) bool { return !s.inForce(name) })
	if s.inForce(ruleSkills) {
		for _, folder := range s.SkillsPath {
			r.protected.addTree(ruleSkills, folder)
		}
	}
	if s.inForce(rulePath) {
		for _, folder := range programFolders(s.programs) {
			// Only the folder and the names in it are protected, since nothing deeper is found through PATH.
			r.protected.addPlace(rulePath, folder)
			r.protected.addBelow(folder, globRule{name: rulePath, exact: true})
			r.protected.addBelow(folder, globRule{name: rulePath, glob: "*", exact: true})
		}
	}
	if s.inForce(ruleBinaries) {
		for _, place := range ownPlaces() {
			r.protected.addTree(ruleBinaries, place)
		}
	}
}

// relocated returns where a built-in place is when its folder has been moved, or "".
func relocated(place string) string {
	moves := []struct{ folder, variable string }{
		{folder: "~/.config/", variable: "XDG_CONFIG_HOME"},
		{folder: "~/.local/share/", variable: "XDG_DATA_HOME"},
		{folder: "~/.claude/", variable: "CLAUDE_CONFIG_DIR"},
		{folder: "~/AppData/Roaming/", variable: "APPDATA"},
		{folder: "~/AppData/Local/", variable: "LOCALAPPDATA"},
	}
	if rest, isInDocuments := strings.CutPrefix(place, "~/Documents/"); isInDocuments && documentsFolder() != "" {
		return filepath.Join(documentsFolder(), rest)
	}
	for _, move := range moves {
		if rest, below := strings.CutPrefix(place, move.folder); below && filepath.IsAbs(os.Getenv(move.variable)) {
			return filepath.Join(os.Getenv(move.variable), rest)
		}
	}
	return ""
}

// programFolders returns the folders on this process's PATH, those on most people's, and more, without repeats.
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
	if name, matched := set.match(place, above); matched {
		return name, true
	}
	if atHome, inProfile := r.asHome(place); inProfile && atHome != r.home {
		return set.match(atHome, above)
	}
	return "", false
}

// asHome returns the key in the home folder that stands for one in a Windows profile.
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
	if name, matched := r.find(&r.protected, place, true); matched || isFolder {
		return name, matched
	}
	if name := path.Base(place); slices.Contains(r.mustBeFolders, name) {
		return name, true
	}
	// A link in place of ~/.config would lead ~/.config/autostart to a writable folder.
	if name, matched := r.protected.leadsTo[place]; matched {
		return name, true
	}
	name, matched = r.denied.leadsTo[place]
	return name, matched
}

// reaches reports whether a rule of a set that starts at a fixed place could match below the folder at a key.
func (r *rules) reaches(set *ruleSet, folder string) bool {
	atHome, inProfile := r.asHome(folder)
	if _, leads := set.leadsTo[atHome]; inProfile && leads {
		return true
	}
	// A profile is three levels below the drives, as in /mnt/c/users/name, so a folder above that may lead to one.
	depth := strings.Count(folder+"/", "/") - strings.Count(r.drives, "/")
	if !inProfile && strings.HasPrefix(folder+"/", r.drives) && depth < 3 {
		return true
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
