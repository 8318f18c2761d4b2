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

// A sighting is a folder as it was when it was last looked at. It holds a skill, or else other folders.
type sighting struct {
	stamps map[string]nofollow.Stamp
	skill  *Skill
	below  []string
	// quarantined is what it was taken for.
	quarantined bool
}

func stampOf(path string) (nofollow.Stamp, nofollow.Info) {
	info, _ := nofollow.Stat(path) // what is missing has no stamp, and is looked at again
	return info.Stamp(), info
}

func (s *sighting) holds() bool {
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
	before, seen map[string]*sighting
	found        []*Skill
}

const deepest = 8

// visit takes a folder as it is spelt. Links are followed, and each real folder is taken once.
func (x *search) visit(spelled, category string, quarantined bool, depth int) {
	folder := spelled
	if x.before[spelled] == nil {
		folder = x.follow(spelled)
	}
	if folder == "" || x.seen[folder] != nil || depth > deepest {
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
		s = x.look(
			folder,
			&Skill{Name: tidyName(filepath.Base(spelled)), Category: category, Folder: spelled},
			quarantined,
		)
	}
	if x.seen[folder] = s; s.skill != nil {
		x.found = append(x.found, s.skill)
	}
	if name := strings.ToLower(filepath.Base(spelled)); depth > 0 && name != quarantineFolder && name != "verified" {
		category = name
	}
	for _, name := range s.below {
		x.visit(filepath.Join(folder, name), category, quarantined, depth+1)
	}
}

// follow gives "" for a link that the model could have made, and for a place that is denied.
func (l *Library) follow(path string) string {
	target := policy.RealPath(path)
	if (target != path && l.policy.CouldBeWritten(path)) ||
		(l.policy.CheckRead(target) != nil && !l.policy.IsMerelyOutside(target)) {
		return ""
	}
	return target
}

func (l *Library) look(folder string, skill *Skill, quarantined bool) *sighting {
	s := &sighting{stamps: map[string]nofollow.Stamp{}, quarantined: quarantined}
	s.stamps[folder], _ = stampOf(folder)
	entries, _ := os.ReadDir(folder)
	slices.SortStableFunc(
		entries,
		func(a, b fs.DirEntry) int { return cmp.Compare(a.Type()&fs.ModeSymlink, b.Type()&fs.ModeSymlink) },
	) // a folder keeps its own name
	var instructions string
	isCode := false
	for _, entry := range entries {
		switch name := entry.Name(); {
		case strings.EqualFold(name, instructionsFile):
			instructions = filepath.Join(folder, name)
		case strings.EqualFold(name, manifestFile):
			isCode = true
		case (entry.IsDir() || entry.Type()&fs.ModeSymlink != 0) && name[0] != '.' && name != "node_modules":
			s.below = append(s.below, name)
		}
	}
	hasCode := slices.ContainsFunc(
		entries,
		func(e fs.DirEntry) bool { return e.Name() == "skill.ts" || e.Name() == "skill.js" },
	)
	if instructions == "" && !isCode && !hasCode {
		return s
	}
	var err error
	if s.skill, s.below = skill, nil; quarantined || isCode || instructions == "" {
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || len(s.stamps) > 2*mostFiles || (entry.IsDir() && isClutter(entry.Name())) {
				return fs.SkipDir
			}
			s.stamps[path], _ = stampOf(path)
			return nil
		})
		_, err = l.examine(skill, folder, quarantined)
	} else {
		skill.Trust, instructions = Local, l.follow(instructions)
		s.stamps[instructions], _ = stampOf(instructions)
		var data []byte
		if data, err = readFile(instructions); err == nil {
			err = skill.parseInstructions(data)
		}
	}
	if err != nil {
		skill.Problem = err.Error()
	}
	return s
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
	s.hash, s.Note = hashOf([]byte(files.sums())), ""
	switch doubt := l.keys.verify(files); {
	case doubt == nil && !quarantined:
		s.Trust = Verified
	case doubt == nil:
		s.Note = "it is signed with a trusted key, so it needs no approval once the person moves it out of " + quarantineFolder
	case !errors.Is(doubt, errUnsigned):
		s.Note = doubt.Error()
	}
	return files, nil
}

// settle gives each name to one skill. The most trusted has the first claim, except that the person's may override a built-in one.
func settle(found []*Skill, approved func(*Skill) bool) (settled []*Skill) {
	for _, s := range slices.Concat(found, builtIn()) {
		own := *s
		own.approved = s.Trust == Untrusted && approved(s)
		settled = append(settled, &own)
	}
	claim := func(s *Skill) int {
		switch {
		case s.Trust == System:
			return 2
		case s.Trust != Untrusted && s.Problem == "":
			return 1
		case s.Trust != Untrusted:
			return 3
		case s.approved:
			return 4
		}
		return 5
	}
	slices.SortStableFunc(settled, func(a, b *Skill) int { return claim(a) - claim(b) })
	owners := map[string]*Skill{}
	settled = slices.DeleteFunc(settled, func(s *Skill) bool {
		if !validName().MatchString(s.Name) {
			s.Name = "unnamed"
		}
		switch owner := owners[s.Name]; {
		case owner == nil:
			owners[s.Name] = s
		case s.Trust == System:
			owner.Note = "overrides the built-in skill of this name"
			return true
		default:
			s.Problem = cmp.Or(s.Problem, "its name is taken by a "+owner.Trust+" skill")
			s.Name = s.Trust + "/" + s.Name
		}
		return false
	})
	slices.SortStableFunc(settled, func(a, b *Skill) int { return strings.Compare(a.Name, b.Name) })
	return settled
}
