// Package policy decides what every bridge may touch.
//
// Load reads the settings and New makes a Policy of them. Policy.Resolve turns a
// path that a model supplied into a checked Place, which package nofollow opens.
// A program that keeps running uses Follow, which loads the settings again when the
// config file changes. settings.go lists the settings, and builtin.go the built-in rules.
package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A Refusal is an error which says that the policy forbids an act, as opposed to work that was tried and failed.
type Refusal struct{ reason string }

// Error returns the reason, which says what the person can do about it.
func (r *Refusal) Error() string { return r.reason }

// Refuse returns a *Refusal with a formatted reason.
func Refuse(format string, args ...any) error { return &Refusal{reason: fmt.Sprintf(format, args...)} }

// A Root is an allowed folder.
type Root struct {
	// Given is the folder as the settings name it, and Path is where that led at
	// start-up. It is not resolved again, so a link made later cannot move the fence.
	Given, Path string
	// ReadOnly marks one of READ_ONLY_PATHS.
	ReadOnly bool
}

// Policy applies one set of settings. It is safe for concurrent use.
type Policy struct {
	Settings
	roots []Root
	rules func() *rules
	// These extend the rules to what links lead to.
	deniedLinks, placeLinks, projectLinks linkRules
}

// New makes the policy for these settings.
func New(settings Settings) *Policy { return newAfter(nil, settings) }

// newAfter makes a policy in which the folders that an earlier one had, if there is one, lead where they led then.
func newAfter(earlier *Policy, settings Settings) *Policy {
	settings.Ceiling.cutNetwork(&settings)
	p := &Policy{Settings: settings, rules: sync.OnceValue(func() *rules { return newRules(settings) })}
	p.deniedLinks = linkRules{policy: p, search: searchDenied}
	p.placeLinks = linkRules{policy: p, search: searchPlaces}
	p.projectLinks = linkRules{policy: p, search: searchProjects}
	given := slices.Concat(settings.AllowedPaths, settings.ReadOnlyPaths)
	for i, path := range settings.resolved(given) {
		if earlier != nil {
			if at := slices.IndexFunc(earlier.roots, func(root Root) bool { return root.Given == given[i] }); at >= 0 {
				path = earlier.roots[at].Path
			}
		}
		p.roots = append(p.roots, Root{Given: given[i], Path: path, ReadOnly: i >= len(settings.AllowedPaths)})
	}
	settings.Ceiling.cutRoots(p)
	return p
}

// WithInstallation returns the policy for a fence that must also show a program's own files. Those need not lie in the
// folders of the managed policy, though its denials hold.
func (p *Policy) WithInstallation(paths []string) *Policy {
	settings := p.Settings
	settings.ReadOnlyPaths = slices.Concat(settings.ReadOnlyPaths, paths)
	if _, isLimited := p.Ceiling.Folders(); isLimited {
		wider := *p.Ceiling
		wider.folders = slices.Concat(wider.folders, settings.resolved(paths))
		settings.Ceiling = &wider
	}
	return newAfter(p, settings)
}

// writes reports whether a root allows changes, as far as it alone goes.
func (p *Policy) writes(root Root) bool { return !root.ReadOnly && p.Settings.writes(root.Given) }

// WritesNothing reports whether writing is off, in general and for each folder.
func (p *Policy) WritesNothing() bool { return p.ReadOnly && !slices.ContainsFunc(p.roots, p.writes) }

// Start returns the folder from which relative paths are taken: the first allowed one, or a relayed job's own.
func (p *Policy) Start() string {
	if p.start == "" && len(p.roots) > 0 {
		return p.roots[0].Path
	}
	return p.start
}

// Roots returns the allowed folders, then the read-only ones.
func (p *Policy) Roots() []Root { return slices.Clone(p.roots) }

// inRoots returns a resolved path as the outermost allowed folder that holds it spells it.
func (p *Policy) inRoots(path string) (found Place, inRoot bool) {
	for _, root := range p.roots {
		if rest, inside := root.holds(path); inside && (found.Root == "" || len(root.Path) < len(found.Root)) {
			found = Place{Path: filepath.Join(root.Path, rest), Root: root.Path}
		}
	}
	return found, found.Root != ""
}

// holds returns the part of path below the root. Another letter case names the
// root only where the file system says that it does.
func (r Root) holds(path string) (rest string, inside bool) {
	if rest, inside = below(r.Path, path, filepath.Separator); inside {
		return rest, true
	}
	if _, inside = below(key(r.Path), key(path), '/'); !inside {
		return "", false
	}
	top := path
	for strings.TrimSuffix(key(top), "/") != strings.TrimSuffix(key(r.Path), "/") && top != filepath.Dir(top) {
		top = filepath.Dir(top)
	}
	spelled, err := os.Lstat(top)
	if err != nil {
		return "", false
	}
	actual, err := os.Lstat(r.Path)
	return path[len(top):], err == nil && os.SameFile(spelled, actual)
}

// Within reports whether a clean path is folder or lies below it.
func Within(folder, path string) bool {
	_, inside := below(folder, path, filepath.Separator)
	return inside
}

// SameName reports whether some file system would take two names for one.
func SameName(a, b string) bool { return key(a) == key(b) }

// below reports whether path is folder or lies below it, and returns what follows folder in it.
//
//nolint:unparam // The separator varies on Windows.
func below(folder, path string, separator byte) (rest string, inside bool) {
	rest, inside = strings.CutPrefix(path, strings.TrimSuffix(folder, string(separator)))
	return rest, inside && (rest == "" || rest[0] == separator)
}
