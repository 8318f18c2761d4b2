package policy

import (
	"path/filepath"
	"strings"

	"github.com/docker/go-units"
)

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

// HidesIn returns a function that does what Hides does for the names in one folder. That function costs nothing in a
// folder that no rule reaches into.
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

// IsOutsideButNotDenied reports whether a path is in no allowed folder and under no denial, so that its name may
// be told.
func (p *Policy) IsOutsideButNotDenied(path string) bool {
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
				return Refuse("%q is an allowed folder, or holds one, and cannot itself be made, moved or removed",
					path)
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

// readOnlyRoot returns the entry of READ_ONLY_PATHS that holds a path, given as its key, or "".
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
			"%q: %d bytes is over the limit of %s for a file that is written or edited; "+
				"the person can raise MAX_FILE_SIZE",
			path,
			size,
			units.BytesSize(float64(p.MaxFileSize)),
		)
	}
	return nil
}

// checkProtected refuses a path that a built-in rule makes never writable.
func (p *Policy) checkProtected(path string, isFolder bool) error {
	if name, protected := p.rules().neverWritable(key(path), isFolder); protected {
		return Refuse("%q is never writable, because it could run code outside the fence (rule %q); "+
			"the person can change it by hand, or list the rule under lift in %s", path, name, p.ConfigFile())
	}
	return nil
}

// checkDenied refuses a path that a rule denies, directly or through a link. The refusal calls the path shown.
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
