// Package policy decides what every bridge may touch.
//
// Load reads the settings and New makes a Policy of them. Policy.Resolve turns a
// path that a model supplied into a checked Place, which package nofollow opens.
package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/docker/go-units"
)

// A Refusal is the policy's no, as opposed to work that was tried and failed.
type Refusal struct{ reason string }

func (r *Refusal) Error() string { return r.reason }

// Refuse makes a Refusal.
func Refuse(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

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
	return p
}

// writes reports whether a root allows changes, as far as it alone goes.
func (p *Policy) writes(root Root) bool { return !root.ReadOnly && p.Settings.writes(root.Given) }

// WritesNothing reports whether writing is off, in general and for each folder.
func (p *Policy) WritesNothing() bool { return p.ReadOnly && !slices.ContainsFunc(p.roots, p.writes) }

// Start gives the folder from which relative paths are taken: the first allowed one, or a relayed job's own.
func (p *Policy) Start() string {
	if p.start == "" && len(p.roots) > 0 {
		return p.roots[0].Path
	}
	return p.start
}

// Roots gives the allowed folders, then the read-only ones.
func (p *Policy) Roots() []Root { return slices.Clone(p.roots) }

// Hides reports whether a path is denied. The folder that holds it must have passed already.
func (p *Policy) Hides(path string) bool {
	r := p.rules()
	_, denied := r.find(&r.denied, key(path), false)
	_, linked := p.deniedLinks.current().trees[key(path)]
	return denied || linked
}

// MayHideBelow reports whether some rule reaches into a folder.
func (p *Policy) MayHideBelow(folder string) bool {
	place := strings.TrimSuffix(key(folder), "/")
	_, leadsToLinked := p.deniedLinks.current().leadsTo[place]
	return leadsToLinked || p.rules().deniesIn(place)
}

// HidesIn gives Hides for the names in one folder. It is free for a folder that no rule reaches into.
func (p *Policy) HidesIn(folder string) func(name string) bool {
	if !p.MayHideBelow(folder) {
		return func(string) bool { return false }
	}
	return func(name string) bool { return p.Hides(filepath.Join(folder, name)) }
}

// CheckRead refuses a resolved path that may not be read.
func (p *Policy) CheckRead(path string) error {
	_, err := p.place(path, path, Read)
	return err
}

// IsMerelyOutside reports whether a path is in no allowed folder and under no denial, so that its name may be told.
func (p *Policy) IsMerelyOutside(path string) bool {
	return filepath.IsAbs(path) && p.CheckRead(path) != nil && p.checkDenied(path, path) == nil &&
		p.checkDenied(RealPath(path), path) == nil
}

// CheckWrite refuses a resolved path at which a file, or a folder, may not be made, changed or removed.
func (p *Policy) CheckWrite(path string, isFolder bool) error {
	if _, err := p.place(path, path, Write); err != nil {
		return err
	}
	if err := p.checkProtected(path, isFolder); err != nil {
		return err
	}
	for _, links := range []*linkRules{&p.placeLinks, &p.projectLinks} {
		if err := p.checkLinked(links.current(), path, isFolder); err != nil {
			return err
		}
	}
	return p.checkFolderWrites(path)
}

// checkFolderWrites refuses a path in an allowed folder unless that folder lets it be changed.
func (p *Policy) checkFolderWrites(path string) error {
	place := key(path)
	if folder := p.readOnlyRoot(place); folder != "" {
		return Refuse("%q is read-only: it is in %s, one of READ_ONLY_PATHS", path, folder)
	}
	for _, root := range p.roots {
		// Whoever could swap an allowed folder for a link would choose the fence for the next start.
		for _, spelled := range []string{root.Path, root.Given} {
			if _, holds := below(place, key(spelled), '/'); holds {
				return Refuse(
					"%q is an allowed folder, or holds one, and cannot itself be made, moved or removed",
					path,
				)
			}
		}
	}
	for _, root := range p.roots {
		if _, inside := root.holds(path); inside && p.writes(root) {
			return nil
		}
	}
	return Refuse("%q is read-only: writing is off there (READ_ONLY); %s", path, p.AdviseWriting(path))
}

// readOnlyRoot gives the one of READ_ONLY_PATHS that holds a key, if any.
func (p *Policy) readOnlyRoot(place string) string {
	for _, root := range p.roots {
		if _, inside := below(key(root.Path), place, '/'); inside && root.ReadOnly {
			return root.Given
		}
	}
	return ""
}

// CheckSize refuses a file that is too large to write or edit.
func (p *Policy) CheckSize(path string, size int64) error {
	if size > p.MaxFileSize {
		return Refuse(
			"%q: %d bytes is over the limit of %s for a file that is written or edited; the person can raise MAX_FILE_SIZE",
			path,
			size,
			units.BytesSize(float64(p.MaxFileSize)),
		)
	}
	return nil
}

func (p *Policy) checkProtected(path string, isFolder bool) error {
	if name, protected := p.rules().neverWritable(key(path), isFolder); protected {
		return Refuse("%q is never writable, because it could run code outside the fence (rule %q); "+
			"the person can change it by hand, or list the rule under lift in %s", path, name, p.ConfigFile())
	}
	return nil
}

func (p *Policy) checkDenied(path, shown string) error {
	r := p.rules()
	name, denied := r.find(&r.denied, key(path), true)
	if !denied {
		name, denied = p.deniedLinks.current().match(key(path), true)
	}
	if denied {
		return Refuse("%q is denied to every tool (%s)", shown, name)
	}
	return nil
}

// place checks that a resolved path may be read. Refusals name it as shown, so
// that they do not tell where a link leads.
func (p *Policy) place(path, shown string, use Use) (Place, error) {
	found, inRoot := p.inRoots(path)
	if !inRoot {
		return Place{}, p.refuseOutside(shown, use)
	}
	return found, p.checkDenied(found.Path, shown)
}

// inRoots returns a resolved path as the outermost allowed folder that holds it spells it.
func (p *Policy) inRoots(path string) (found Place, inRoot bool) {
	for _, root := range p.roots {
		if rest, inside := root.holds(path); inside && (found.Root == "" || len(root.Path) < len(found.Root)) {
			found = Place{Path: filepath.Join(root.Path, rest), Root: root.Path}
		}
	}
	return found, found.Root != ""
}

// holds gives the part of path below the root. Another letter case names the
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

func below(folder, path string, separator byte) (rest string, inside bool) { //nolint:unparam // it varies on Windows
	rest, inside = strings.CutPrefix(path, strings.TrimSuffix(folder, string(separator)))
	return rest, inside && (rest == "" || rest[0] == separator)
}
