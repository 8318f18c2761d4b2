package scanners

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

var npmLockfiles = []string{"npm-shrinkwrap.json", "package-lock.json"}

type npmLock struct {
	rel, text, manifest string
	// Packages are by path, from npm 7 on. Dependencies are the older form.
	Packages, Dependencies map[string]struct{ Version string }
}

// version gives that of the package at a path.
func (l *npmLock) version(node string) string {
	return cmp.Or(l.Packages[node].Version, l.Dependencies[strings.TrimPrefix(node, "node_modules/")].Version)
}

// has looks as Node does, from a folder upwards.
func (l *npmLock) has(folder, name string) bool {
	for ; ; folder = path.Dir(folder) {
		if _, found := l.Packages[path.Join(folder, "node_modules", name)]; found {
			return true
		} else if folder == "." {
			_, found = l.Dependencies[name]
			return found && l.Packages == nil
		}
	}
}

func (t *Tree) readJSON(rel string, into any) (string, error) {
	content, err := t.text(rel)
	if err != nil {
		return "", err
	}
	if syntax, is := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(content), into)); is {
		return "", fmt.Errorf("it is not valid JSON, on line %d", 1+strings.Count(content[:syntax.Offset], "\n"))
	}
	return content, nil
}

func (t *Tree) packageNames() map[string]bool {
	names := map[string]bool{}
	for _, f := range t.files {
		if manifest := (struct{ Name string }{}); path.Base(f.rel) == "package.json" {
			_, _ = t.readJSON(f.rel, &manifest) // npmProjects reports it
			names[manifest.Name] = true
		}
	}
	return names
}

// npmProjects gives the lockfiles, and notes the dependencies that none of them holds.
func (s *scan) npmProjects() (locks []*npmLock) {
	byPath := map[string]*npmLock{}
	for _, f := range s.tree.files {
		if !slices.Contains(npmLockfiles, path.Base(f.rel)) {
			continue
		}
		lock := &npmLock{rel: f.rel}
		var err error
		if lock.text, err = s.tree.readJSON(f.rel, lock); err != nil {
			s.gap(f.rel, err)
			continue
		}
		manifest := path.Join(path.Dir(f.rel), "package.json")
		if lock.manifest, err = s.tree.readJSON(manifest, new(struct{})); err != nil {
			if lock.manifest = "{}"; !errors.Is(err, fs.ErrNotExist) {
				s.gap(manifest, err)
			}
		}
		locks, byPath[f.rel] = append(locks, lock), lock
	}
	for _, f := range s.tree.files {
		var declared struct{ Dependencies, DevDependencies map[string]any }
		if path.Base(f.rel) != "package.json" {
			continue
		}
		if _, err := s.tree.readJSON(f.rel, &declared); err != nil {
			s.gap(f.rel, err)
		}
		wanted := slices.Concat(
			slices.Sorted(maps.Keys(declared.Dependencies)),
			slices.Sorted(maps.Keys(declared.DevDependencies)),
		)
		if err := s.tree.unpinnedJS(f.rel, wanted, byPath); err != nil {
			s.unpinned(f.rel, err)
		}
	}
	return locks
}

// unpinnedJS says why no lockfile holds a package.json's dependencies, if none does. One in a folder above counts only for a workspace.
func (t *Tree) unpinnedJS(rel string, wanted []string, npmLocks map[string]*npmLock) error {
	nearest := t.above(rel, slices.Concat(npmLockfiles, otherJSLockfiles)...)
	top := strings.TrimSuffix(nearest, path.Base(nearest))
	folder, isMember, has := path.Dir(strings.TrimPrefix(rel, top)), false, func(string) bool { return true }
	if lock := npmLocks[nearest]; lock != nil {
		_, isMember = lock.Packages[folder]
		has = func(name string) bool { return lock.has(folder, name) }
	} else if slices.Contains(otherJSLockfiles, path.Base(nearest)) {
		content, _ := t.text(nearest)
		manifest, _ := t.text(top + "package.json")
		isMember = strings.Contains(manifest, `"workspaces"`) || strings.Contains(content, "\n  "+folder+":")
		has = func(name string) bool { return strings.Contains(content, name) || t.ownPackages()[name] } // Yarn 1 leaves those out
	} else if nearest != "" { // it is broken or left out, which is on record
		return nil
	}
	if len(wanted) > 0 && (nearest == "" || folder != "." && !isMember) {
		return errors.New("it has dependencies and no lockfile; npm install --package-lock-only makes one")
	} else if i := slices.IndexFunc(wanted, func(name string) bool { return !has(name) }); i >= 0 {
		return fmt.Errorf("%s is not in %s; an install brings that up to date", wanted[i], nearest)
	}
	return nil
}

func (l *npmLock) line(node string) int {
	if l.Packages != nil {
		return lineOf(l.text, `"`+node+`"`)
	}
	names := strings.Split(node, "node_modules/")
	return lineOf(l.text, `"`+names[len(names)-1]+`": {`)
}
