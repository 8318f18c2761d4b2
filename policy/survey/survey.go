// Package survey keeps track of where the denied and never-writable paths are in
// the allowed folders, because a kernel fence needs each one by name.
//
// A Survey finds them, and a Guard puts back those that the fence could not keep
// unwritten. Neither is safe for concurrent use.
package survey

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// A Find is a denied or never-writable file or folder. Nothing below it is looked at.
type Find struct {
	Path       string
	Denied     bool
	Protection policy.Protection
	// Sealed marks a folder that cannot be listed, and so may hold anything.
	Sealed bool
	Inode  uint64
}

type folder struct {
	path     string
	inode    uint64
	listed   stamp
	watch    int // zero if it is polled
	children map[string]*folder
	finds    []Find
	dropped  bool
	// appeared marks a folder that came while a command ran, and fresh one at a path where there never was another.
	appeared, fresh bool
}

func (f *folder) hasAppeared() bool { return f != nil && f.appeared }
func (f *folder) isFresh() bool     { return f != nil && f.fresh }

// A Survey reads each folder once, and again only when it changes. It watches folders where the system can, and polls
// the rest.
type Survey struct {
	policy  *policy.Policy
	watcher *watcher
	byPath  map[string]*folder
	watched map[int]*folder
	polled  map[*folder]bool
	holders map[*folder]bool // those with finds
	// former holds the paths of folders that are gone and were not fresh.
	former map[string]bool

	commandsRun, changed bool
}

func newSurvey(p *policy.Policy) *Survey {
	s := &Survey{
		policy: p, watcher: newWatcher(), byPath: map[string]*folder{}, watched: map[int]*folder{},
		polled: map[*folder]bool{}, holders: map[*folder]bool{}, former: map[string]bool{},
	}
	roots := p.Roots()
	slices.SortFunc(roots, func(a, b policy.Root) int { return cmp.Compare(a.Path, b.Path) })
	for _, root := range roots {
		if s.byPath[root.Path] == nil && p.CheckRead(root.Path) == nil {
			s.add(root.Path)
		}
	}
	return s
}

// refresh brings the survey up to date, and reports whether the finds have changed.
func (s *Survey) refresh(commandsRun bool) bool {
	s.commandsRun = commandsRun
	stale := map[*folder]bool{}
	complete := s.watcher.drain(func(watch int, name string, isFolder bool) {
		if f := s.watched[watch]; f != nil && !stale[f] &&
			(isFolder || name == "" || s.classifier(f.path)(name, false) != Find{}) {
			stale[f] = true
		}
	})
	suspects := maps.Keys(s.polled)
	if !complete {
		suspects = maps.Values(s.byPath)
	}
	for f := range suspects {
		if !f.listed.holds(f.path) {
			stale[f] = true
		}
	}
	// A folder that has moved gives up its watch before its new place asks for one.
	for f := range stale {
		s.dropReplaced(f)
	}
	for f := range stale {
		if !f.dropped {
			s.list(f)
		}
	}
	changed := s.changed
	s.changed = false
	return changed
}

func (s *Survey) finds() (finds []Find) {
	for f := range s.holders {
		finds = append(finds, f.finds...)
	}
	slices.SortFunc(finds, func(a, b Find) int { return cmp.Compare(a.Path, b.Path) })
	return finds
}

// classifier returns a Find, without its path and inode, for the names in a folder.
func (s *Survey) classifier(path string) func(name string, isFolder bool) Find {
	hides, protection := s.policy.HidesIn(path), s.policy.ProtectionIn(path)
	writable := s.policy.InWritableRoot(path)
	return func(name string, isFolder bool) Find {
		if hides(name) {
			return Find{Denied: true}
		}
		if writable {
			return Find{Protection: protection(name, isFolder)}
		}
		return Find{}
	}
}

// bulk names the folders of downloaded and generated files. They are large, and nobody opens a project in them.
var bulk = []string{"node_modules", "site-packages", "__pycache__", ".cache", ".npm", ".rustup", ".gradle", ".m2"}

// worthEntering spares the folders in which there is nothing to find.
func (s *Survey) worthEntering(path string) bool {
	if s.policy.MayHideBelow(path) {
		return true
	}
	name, parent := filepath.Base(path), filepath.Dir(path)
	switch {
	case !s.policy.InWritableRoot(path), slices.Contains(bulk, name), strings.HasSuffix(path, "/go/pkg/mod"):
		return false
	case filepath.Base(parent) == ".git":
		return name == "modules" || name == "worktrees"
	}
	return !strings.Contains(parent, "/.git/") || (name != "objects" && name != "refs" && name != "logs")
}

func (s *Survey) add(path string) *folder {
	f := &folder{path: path, appeared: s.commandsRun, fresh: s.commandsRun && !s.former[path]}
	s.byPath[path] = f
	s.list(f)
	return f
}

func (s *Survey) drop(f *folder) {
	for _, child := range f.children {
		s.drop(child)
	}
	s.unwatch(f)
	s.setFinds(f, nil)
	delete(s.polled, f)
	delete(s.byPath, f.path)
	f.dropped = true
	if !f.fresh {
		s.former[f.path] = true
	}
}

func (s *Survey) unwatch(f *folder) {
	if f.watch != 0 {
		s.watcher.remove(f.watch)
		delete(s.watched, f.watch)
	}
	f.watch = 0
}

// dropReplaced forgets the subfolders that are no longer the ones at their paths.
func (s *Survey) dropReplaced(f *folder) {
	for name, child := range f.children {
		info, err := nofollow.Stat(child.path)
		if !child.dropped && !errors.Is(err, fs.ErrPermission) &&
			(err != nil || !info.Mode.IsDir() || info.Inode != child.inode) {
			s.drop(child)
			delete(f.children, name)
		}
	}
}

func (s *Survey) setFinds(f *folder, finds []Find) {
	slices.SortFunc(finds, func(a, b Find) int { return cmp.Compare(a.Path, b.Path) })
	s.changed = s.changed || !slices.Equal(finds, f.finds)
	f.finds = finds
	if finds == nil {
		delete(s.holders, f)
	} else {
		s.holders[f] = true
	}
}

// list watches a folder before it reads it, so that no change falls between the two.
func (s *Survey) list(f *folder) {
	s.rewatch(f)
	f.listed = stampOf(f.path)
	f.inode = f.listed.info.Inode
	dir, err := nofollow.OpenDir(f.path)
	var entries []nofollow.Entry
	if err == nil {
		defer dir.Close()
		entries, err = dir.List()
	}
	if errors.Is(err, fs.ErrPermission) {
		s.unwatch(f)
		s.polled[f] = true
		known := slices.DeleteFunc(slices.Clone(f.finds), func(find Find) bool { return find.Sealed })
		s.setFinds(
			f,
			append(known, Find{Path: f.path, Sealed: true, Denied: s.policy.MayHideBelow(f.path), Inode: f.inode}),
		)
		return
	}

	classify := s.classifier(f.path)
	var finds []Find
	for _, entry := range entries {
		if find := classify(entry.Name, entry.Type.IsDir()); find != (Find{}) {
			info, _ := dir.Stat(entry.Name) // one that is gone has no inode
			find.Path, find.Inode = dir.Join(entry.Name), info.Inode
			finds = append(finds, find)
		} else if entry.Type.IsDir() && f.children[entry.Name] == nil {
			s.enter(f, entry.Name)
		}
	}
	s.setFinds(f, finds)
}

func (s *Survey) enter(parent *folder, name string) {
	path := filepath.Join(parent.path, name)
	if s.byPath[path] != nil || !s.worthEntering(path) {
		return
	}
	if parent.children == nil {
		parent.children = map[string]*folder{}
	}
	parent.children[name] = s.add(path)
}

// rewatch asks for a folder's watch anew, since the folder may have been made again with the same inode. A root is also
// polled, as nothing watches its parent.
func (s *Survey) rewatch(f *folder) {
	watch := 0
	if !s.policy.MayHideBelow(f.path) || seesAllChanges(f.path) {
		watch = s.watcher.add(f.path, len(s.watched))
	}
	if watch != f.watch {
		s.unwatch(f)
		if watch != 0 && s.watched[watch] == nil {
			f.watch, s.watched[watch] = watch, f
		}
	}
	delete(s.polled, f)
	if f.watch == 0 || s.byPath[filepath.Dir(f.path)] == nil {
		s.polled[f] = true
	}
}

// A stamp is what was at a path, kept to tell whether that has changed. What is missing has the zero info.
type stamp struct {
	info nofollow.Info
	nofollow.Stamp
}

func stampOf(path string) stamp {
	info, _ := nofollow.Stat(path)
	return stamp{info, info.Stamp()}
}

// holds reports whether the path is as it was. One that is still missing is.
func (s stamp) holds(path string) bool {
	now, _ := nofollow.Stat(path)
	return s.Holds(now) || s.info == nofollow.Info{} && now == nofollow.Info{}
}
