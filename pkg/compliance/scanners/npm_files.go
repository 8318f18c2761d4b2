package scanners

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// The lockfiles of JavaScript projects.
var (
	npmLockfiles     = []string{"npm-shrinkwrap.json", "package-lock.json"}
	otherJSLockfiles = []string{"yarn.lock", "pnpm-lock.yaml", "bun.lock"}
)

// IsNpmLockfile reports whether a file is one of npm's own lockfiles.
func IsNpmLockfile(rel string) bool { return slices.Contains(npmLockfiles, path.Base(rel)) }

// An npmLock has the names in one of npm's lockfiles.
type npmLock struct {
	// Packages are by their installed paths, from npm 7 on. Dependencies are the older form, and are by name.
	Packages, Dependencies map[string]struct{}
}

// has reports whether the lockfile holds a package that code in folder can import. Like Node, it looks from that
// folder upwards.
func (l *npmLock) has(folder, name string) bool {
	if l.Packages == nil {
		_, found := l.Dependencies[name]
		return found
	}
	for {
		if _, found := l.Packages[path.Join(folder, "node_modules", name)]; found {
			return true
		}
		if folder == "." {
			return false
		}
		folder = path.Dir(folder)
	}
}

// readJSON decodes a file of the tree. Only broken syntax is an error: a field of an unexpected
// type is left unset.
func (t *Tree) readJSON(rel string, into any) error {
	content, err := t.text(rel)
	if err != nil {
		return err
	}
	err = json.Unmarshal([]byte(content), into)
	if syntax, isBroken := errors.AsType[*json.SyntaxError](err); isBroken {
		return fmt.Errorf("it is not valid JSON, on line %d", lineAt(content, int(syntax.Offset)))
	}
	return nil
}

// packageNames returns the names that the tree's package.json files give their packages.
func (t *Tree) packageNames() map[string]bool {
	names := map[string]bool{}
	for _, f := range t.files {
		if path.Base(f.rel) == "package.json" {
			var manifest struct{ Name string }
			_ = t.readJSON(f.rel, &manifest) // checkNpmProjects reports a broken file.
			names[manifest.Name] = true
		}
	}
	return names
}

// checkNpmProjects records a gap for each package.json with dependencies that no lockfile holds.
func (s *scan) checkNpmProjects() {
	byPath := map[string]*npmLock{}
	for _, f := range s.tree.files {
		if !IsNpmLockfile(f.rel) {
			continue
		}
		lock := &npmLock{}
		if err := s.tree.readJSON(f.rel, lock); err != nil {
			s.addGap(f.rel, err)
			continue
		}
		byPath[f.rel] = lock
	}
	for _, f := range s.tree.files {
		if path.Base(f.rel) != "package.json" {
			continue
		}
		var declared struct{ Dependencies, DevDependencies map[string]any }
		if err := s.tree.readJSON(f.rel, &declared); err != nil {
			s.addGap(f.rel, err)
		}
		wanted := slices.Concat(
			slices.Sorted(maps.Keys(declared.Dependencies)),
			slices.Sorted(maps.Keys(declared.DevDependencies)),
		)
		if err := s.tree.checkJSPinned(f.rel, wanted, byPath); err != nil {
			s.addUnpinnedGap(f.rel, err)
		}
	}
}

// checkJSPinned returns an error unless a lockfile holds all the wanted dependencies of the package.json at rel. A
// lockfile in a folder above counts only if the package is a member of its workspace.
func (t *Tree) checkJSPinned(rel string, wanted []string, npmLocks map[string]*npmLock) error {
	if len(wanted) == 0 {
		return nil
	}
	errNoLockfile := errors.New("it has dependencies and no lockfile; npm install --package-lock-only makes one")
	lockfile := t.above(rel, slices.Concat(npmLockfiles, otherJSLockfiles)...)
	if lockfile == "" {
		return errNoLockfile
	}
	top := strings.TrimSuffix(lockfile, path.Base(lockfile))
	folder := path.Dir(strings.TrimPrefix(rel, top)) // the package's folder, seen from the lockfile's

	var isMember bool
	var isPinned func(name string) bool
	switch lock := npmLocks[lockfile]; {
	case lock != nil:
		_, isMember = lock.Packages[folder]
		isPinned = func(name string) bool { return lock.has(folder, name) }
	case slices.Contains(otherJSLockfiles, path.Base(lockfile)):
		content, _ := t.text(lockfile)
		manifest, _ := t.text(top + "package.json")
		isMember = strings.Contains(manifest, `"workspaces"`) || strings.Contains(content, "\n  "+folder+":")
		// Yarn 1 leaves the workspace's own packages out of its lockfile.
		isPinned = func(name string) bool { return strings.Contains(content, name) || t.ownPackages()[name] }
	default:
		return nil // The lockfile is broken or out of scope, which is on record already.
	}
	if folder != "." && !isMember {
		return errNoLockfile
	}
	for _, name := range wanted {
		if !isPinned(name) {
			return fmt.Errorf("%s is not in %s; an install brings that up to date", name, lockfile)
		}
	}
	return nil
}
