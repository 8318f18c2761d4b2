package skills

import (
	"cmp"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

//go:embed library
var library embed.FS

// builtIn returns the skills that are compiled in, which it parses on first use. Callers must not change them.
var builtIn = sync.OnceValue(func() (all []*Skill) {
	folders, _ := library.ReadDir("library")
	for _, folder := range folders {
		s := &Skill{Name: folder.Name(), Trust: System}
		data, _ := library.ReadFile("library/" + s.Name + "/" + instructionsFile)
		if err := s.parseInstructions(data); err != nil {
			s.Problem = err.Error()
		}
		all = append(all, s)
	}
	return all
})

// A folderState is a folder as it was when it was last looked at. It holds a skill, or else other folders.
type folderState struct {
	// stamps tell whether the folder, or a file that was read in it, has changed since.
	stamps map[string]nofollow.Stamp
	skill  *Skill
	below  []string // the names of the subfolders to search
	// quarantined says whether the folder counted as in quarantine then.
	quarantined bool
}

// stampOf returns a path's stamp and the facts from which that is made.
func stampOf(path string) (nofollow.Stamp, nofollow.Info) {
	info, _ := nofollow.Stat(path) // what is missing has no stamp, and is looked at again
	return info.Stamp(), info
}

// holds reports whether the folder is still as it was.
func (s *folderState) holds() bool {
	for path, stamp := range s.stamps {
		if _, now := stampOf(path); !stamp.Holds(now) {
			return false
		}
	}
	return true
}

// A search goes once through SKILLS_PATH.
type search struct {
	*Library
	// before is the previous search's result and seen is this one's, by each folder's real path.
	before, seen map[string]*folderState
	found        []*Skill
}

// maxDepth is how many folders deep skills are looked for.
const maxDepth = 8

// visit finds the skills in and below a folder. It follows links, visits each real folder once, and reads again only a
// folder that has changed. A skill's category is the name of the folder that holds it.
func (x *search) visit(spelled, category string, quarantined bool, depth int) {
	folder := spelled
	if x.before[spelled] == nil {
		folder = x.follow(spelled)
	}
	if folder == "" || x.seen[folder] != nil || depth > maxDepth {
		return
	}
	quarantined = quarantined ||
		slices.ContainsFunc(x.quarantines, func(q string) bool { return policy.Within(q, folder) }) ||
		strings.EqualFold(filepath.Base(spelled), quarantineFolder)
	s := x.before[folder]
	if s == nil || s.quarantined != quarantined || !s.holds() {
		if s != nil && x.follow(spelled) != folder { // it has become a link
			delete(x.before, folder)
			x.visit(spelled, category, quarantined, depth)
			return
		}
		skill := &Skill{Name: tidyName(filepath.Base(spelled)), Category: category, Folder: spelled}
		s = x.look(folder, skill, quarantined)
	}
	x.seen[folder] = s
	if s.skill != nil {
		x.found = append(x.found, s.skill)
	}
	if name := strings.ToLower(filepath.Base(spelled)); depth > 0 && name != quarantineFolder && name != "verified" {
		category = name
	}
	for _, name := range s.below {
		x.visit(filepath.Join(folder, name), category, quarantined, depth+1)
	}
}

// follow returns where a path leads. It returns "" for a link that the model could have made, and for a place that is
// denied.
func (l *Library) follow(path string) string {
	target := policy.RealPath(path)
	if (target != path && l.policy.CouldBeWritten(path)) ||
		(l.policy.CheckRead(target) != nil && !l.policy.IsOutsideButNotDenied(target)) {
		return ""
	}
	return target
}

// look reads a folder. If that holds a skill, it fills in skill, with a Problem if the skill is broken.
func (l *Library) look(folder string, skill *Skill, quarantined bool) *folderState {
	s := &folderState{stamps: map[string]nofollow.Stamp{}, quarantined: quarantined}
	s.stamps[folder], _ = stampOf(folder)
	found := listFolder(folder)
	if found.instructions == "" && !found.hasManifest && !found.hasCode {
		s.below = found.subfolders
		return s
	}
	s.skill = skill
	var err error
	if quarantined || found.hasManifest || found.instructions == "" {
		s.stampAll(folder)
		_, err = l.examine(skill, folder, quarantined)
	} else {
		err = s.readLocal(l.follow(found.instructions))
	}
	if err != nil {
		skill.Problem = err.Error()
	}
	return s
}

// A folderContents is what the names in a folder say of it.
type folderContents struct {
	instructions string // the path of its SKILL.md, or ""
	hasManifest  bool
	hasCode      bool
	subfolders   []string
}

// listFolder sorts out the entries of a folder. Links come last, so that a folder is found under its own name first.
func listFolder(folder string) (found folderContents) {
	entries, _ := os.ReadDir(folder) // What cannot be listed holds no skills.
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int {
		return cmp.Compare(a.Type()&fs.ModeSymlink, b.Type()&fs.ModeSymlink)
	})
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case strings.EqualFold(name, instructionsFile):
			found.instructions = filepath.Join(folder, name)
		case strings.EqualFold(name, manifestFile):
			found.hasManifest = true
		case name == "skill.ts" || name == "skill.js":
			found.hasCode = true
		case (entry.IsDir() || entry.Type()&fs.ModeSymlink != 0) && name[0] != '.' && name != "node_modules":
			found.subfolders = append(found.subfolders, name)
		}
	}
	return found
}

// stampAll stamps everything in a skill's folder, since a change to any file there ends its signature or approval.
func (s *folderState) stampAll(folder string) {
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || len(s.stamps) > 2*maxFiles || (entry.IsDir() && isClutter(entry.Name())) {
			return fs.SkipDir
		}
		s.stamps[path], _ = stampOf(path)
		return nil
	})
}

// readLocal fills in one of the person's own skills from the resolved path of its SKILL.md.
func (s *folderState) readLocal(instructions string) error {
	s.skill.Trust = Local
	s.stamps[instructions], _ = stampOf(instructions)
	data, err := readFile(instructions)
	if err != nil {
		return err
	}
	return s.skill.parseInstructions(data)
}

// examine reads all of a skill that needs evidence, and sets its trust by what it read.
func (l *Library) examine(s *Skill, folder string, quarantined bool) (Files, error) {
	s.Trust = Untrusted
	files, err := readFolder(folder)
	if err == nil {
		err = s.describe(files)
	}
	if err != nil {
		return nil, err
	}
	s.hash = hashOf([]byte(files.sums()))
	s.Note = ""
	doubt := l.keys.verify(files)
	switch {
	case doubt == nil && !quarantined:
		s.Trust = Verified
	case doubt == nil:
		s.Note = "it is signed with a trusted key, so it needs no approval " +
			"once the person moves it out of " + quarantineFolder
	case !errors.Is(doubt, errUnsigned):
		s.Note = doubt.Error()
	}
	return files, nil
}
