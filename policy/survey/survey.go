// Package survey finds where the denied and never-writable paths are in the allowed folders, because a kernel's rule
// needs each one by name.
//
// Start with New. A Survey only looks, and is not safe for concurrent use.
package survey

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// maxPathLength is that of the deepest folder that is entered. Each look at a folder costs as much as its path is long.
const maxPathLength = 2048

// A Find is a denied or never-writable file or folder. Nothing below it is looked at.
type Find struct {
	Path       string
	Denied     bool
	Protection policy.Protection
	Inode      uint64
}

// A folder is one that has been listed.
type folder struct {
	stamp    nofollow.Stamp
	children map[string]*folder
	finds    []Find
}

// A Survey lists each folder once, and again only when it has changed.
type Survey struct {
	policy *policy.Policy
	// findsProtected says that never-writable paths are looked for too.
	findsProtected bool
	roots          map[string]*folder
	finds          []Find
}

// New surveys the allowed folders. Without findsProtected it enters only those in which something may be denied, which
// usually is none.
func New(p *policy.Policy, findsProtected bool) *Survey {
	s := &Survey{policy: p, findsProtected: findsProtected, roots: map[string]*folder{}}
	for _, root := range p.Roots() {
		if p.CheckRead(root.Path) == nil && s.worthEntering(root.Path) {
			s.roots[root.Path] = &folder{}
		}
	}
	s.Refresh()
	return s
}

// Finds returns what the last look found, in path order. The caller must not change it.
func (s *Survey) Finds() []Find { return s.finds }

// Refresh looks again, and reports whether the finds have changed.
func (s *Survey) Refresh() (changed bool) {
	var finds []Find
	for path, root := range s.roots {
		finds = s.refresh(path, root, finds)
	}
	slices.SortFunc(finds, func(a, b Find) int { return cmp.Compare(a.Path, b.Path) })
	finds = slices.Compact(finds)
	changed = !slices.Equal(finds, s.finds)
	s.finds = finds
	return changed
}

// refresh brings a folder and those below it up to date, and appends their finds.
func (s *Survey) refresh(path string, f *folder, finds []Find) []Find {
	if info, _ := nofollow.Stat(path); !f.stamp.Holds(info) {
		f.stamp = info.Stamp()
		s.list(path, f, info)
	}
	finds = append(finds, f.finds...)
	for name, child := range f.children {
		finds = s.refresh(filepath.Join(path, name), child, finds)
	}
	return finds
}

// list reads a folder's finds and subfolders. One that cannot be listed may hold anything, and so is hidden whole if
// something in it could be denied.
func (s *Survey) list(path string, f *folder, info nofollow.Info) {
	earlier := f.children
	f.finds, f.children = nil, nil
	var dir *nofollow.Dir
	var entries []nofollow.Entry
	err := fs.ErrPermission // Listing a folder that is only in the cloud would fetch it.
	if !info.IsPlaceholder {
		dir, err = nofollow.OpenDir(path)
	}
	if err == nil {
		defer dir.Close()
		entries, err = dir.List()
	}
	if errors.Is(err, fs.ErrPermission) || len(path) > maxPathLength {
		if s.policy.MayHideBelow(path) {
			f.finds = []Find{{Path: path, Denied: true, Inode: info.Inode}}
		}
		return
	}
	classify := s.classifier(path)
	for _, entry := range entries {
		if find := classify(entry.Name, entry.Type.IsDir()); find != (Find{}) {
			info, _ := dir.Stat(entry.Name) // One that is gone has no inode.
			find.Path, find.Inode = dir.Join(entry.Name), info.Inode
			f.finds = append(f.finds, find)
		} else if entry.Type.IsDir() && s.worthEntering(dir.Join(entry.Name)) {
			if f.children == nil {
				f.children = map[string]*folder{}
			}
			f.children[entry.Name] = cmp.Or(earlier[entry.Name], &folder{})
		}
	}
}

// classifier returns a Find, without its path and inode, for the names in a folder.
func (s *Survey) classifier(path string) func(name string, isFolder bool) Find {
	hides, protection := s.policy.HidesIn(path), s.policy.ProtectionIn(path)
	mayBeProtected := s.findsProtected && s.policy.InWritableRoot(path) && !s.policy.InBulkFolder(path)
	return func(name string, isFolder bool) Find {
		if hides(name) {
			return Find{Denied: true}
		}
		if mayBeProtected {
			return Find{Protection: protection(name, isFolder)}
		}
		return Find{}
	}
}

// worthEntering spares the folders in which there is nothing to find.
func (s *Survey) worthEntering(path string) bool {
	if s.policy.MayHideBelow(path) {
		return true
	}
	name, parent := filepath.Base(path), filepath.Dir(path)
	switch {
	case !s.findsProtected, !s.policy.InWritableRoot(path), s.policy.InBulkFolder(path):
		return false
	case isMacsLibrary(path):
		return false
	case filepath.Base(parent) == ".git":
		return name == "modules" || name == "worktrees"
	}
	return !strings.Contains(parent, "/.git/") || (name != "objects" && name != "refs" && name != "logs")
}

// isMacsLibrary reports whether a folder lies in a Mac user's Library, or is their Photos or Trash. Those hold no
// projects, apart from the cloud drives, and macOS asks the person when a program looks into them.
func isMacsLibrary(path string) bool {
	found := macsLibrary().FindStringSubmatch(path)
	return found != nil && found[1] != "Mobile Documents" && found[1] != "CloudStorage"
}

var macsLibrary = lazy.Regexp(`^/Users/[^/]+/(?:Library/([^/]+)|\.Trash$|Pictures/[^/]+\.photoslibrary$)`)
