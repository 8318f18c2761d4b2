package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/undo/remade"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// A scan looks at so many names, and then only into the folders that come first. Folders below maxDepth are not
// entered.
const maxEntries, maxDepth = 100_000, 200

// A scan describes a folder and all below it. Where something is as an earlier entry says, it returns that entry
// itself, so entries are never changed once a scan has returned them.
type scan struct {
	ctx    context.Context //nolint:containedctx // A scan lives for one call.
	policy *policy.Policy
	// first are the paths that are looked at whatever else there is.
	first []string
	// follows says that the scan enters the same folders as the earlier one did, and all that are new.
	follows bool

	began   time.Time
	entries atomic.Int64
	// helpers holds a value for each goroutine at work, beyond the caller's.
	helpers chan struct{}
}

// run returns the entry of a folder, or nil if it is gone. earlier may be nil.
func (s *scan) run(folder string, earlier *entry) (top *entry) {
	s.began = time.Now()
	s.helpers = make(chan struct{}, 4*runtime.GOMAXPROCS(0)) // Some only wait for their subfolders.
	err := nofollow.InParent(folder, func(parent *nofollow.Dir, name string) error {
		info, err := parent.Stat(name)
		if err == nil && info.Mode.IsDir() {
			top = s.folder(parent, name, info, earlier, place{isTop: true})
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &entry{Mode: fs.ModeDir, Closed: unseen}
	}
	return top
}

// A place is what a scan knows of a folder from those above it.
type place struct {
	isTop, isInRepository bool
	depth                 int
}

// folder describes a folder and all below it.
func (s *scan) folder(parent *nofollow.Dir, name string, info nofollow.Info, earlier *entry, at place) *entry {
	e := entryOf(name, info, s.began)
	if earlier != nil && !earlier.Mode.IsDir() {
		earlier = nil
	}
	isSame := earlier != nil && !earlier.IsRecent && earlier.looksLike(info) && info.Changed != 0
	e.Closed = s.closes(parent.Join(name), earlier, isSame, at)
	if e.Closed == 0 {
		s.fill(e, parent, earlier, isSame && earlier.Closed == 0, at)
	}
	if isSame && e.Closed == earlier.Closed && slices.Equal(e.Children, earlier.Children) {
		return earlier
	}
	return e
}

// closes returns the reason for not looking into a folder, or zero.
func (s *scan) closes(path string, earlier *entry, isSame bool, at place) reason {
	isFirst := func(first string) bool { return policy.Within(path, first) || policy.Within(first, path) }
	switch {
	case at.isTop:
		return 0
	case s.follows && earlier != nil:
		return earlier.Closed
	case s.policy.InReadOnlyPaths(path):
		return denied
	case at.depth > maxDepth, s.ctx.Err() != nil:
		return unseen
	case s.follows && remade.IsNamed(filepath.Base(path)):
		return isRemade
	case s.follows:
		return 0
	case isSame && earlier.Closed == isRemade, (!isSame || earlier.Closed != 0) && remade.Is(path):
		return isRemade
	case s.entries.Load() > maxEntries && !slices.ContainsFunc(s.first, isFirst):
		return unseen
	}
	return 0
}

// fill describes what is in a folder. hasSameNames says that earlier has all of its names.
func (s *scan) fill(e *entry, parent *nofollow.Dir, earlier *entry, hasSameNames bool, at place) {
	dir, err := parent.Sub(e.Name)
	if err != nil {
		e.Closed = unseen
		return
	}
	defer dir.Close()
	names, err := namesOf(dir, earlier, hasSameNames)
	if err != nil {
		e.Closed = unseen
		return
	}
	_, isRepository := slices.BinarySearch(names, ".git")
	if isRepository && !at.isTop && !at.isInRepository && !s.follows {
		e.Closed = nested
		return
	}
	s.entries.Add(int64(len(names)))
	below := place{isInRepository: at.isInRepository || isRepository, depth: at.depth + 1}
	hides := s.policy.HidesIn(dir.Path())
	children := make([]*entry, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		var was *entry
		if hasSameNames {
			was = earlier.Children[i]
		} else {
			was = earlier.child(name)
		}
		info, err := dir.Stat(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil, hides(name):
			children[i] = deniedEntry(name, was)
		case info.Mode.IsDir():
			s.share(&group, func() { children[i] = s.folder(dir, name, info, was, below) })
		default:
			children[i] = s.file(dir, name, info, was)
		}
	}
	group.Wait()
	e.Children = slices.DeleteFunc(children, func(child *entry) bool { return child == nil })
}

// namesOf returns the names in a folder, in order.
func namesOf(dir *nofollow.Dir, earlier *entry, hasSameNames bool) (names []string, err error) {
	if hasSameNames {
		names = make([]string, len(earlier.Children))
		for i, child := range earlier.Children {
			names[i] = child.Name
		}
		return names, nil
	}
	entries, err := dir.List()
	for _, listed := range entries {
		names = append(names, listed.Name)
	}
	slices.Sort(names)
	return names, err
}

// share runs do in another goroutine unless there are many already, and otherwise at once.
func (s *scan) share(group *sync.WaitGroup, do func()) {
	select {
	case s.helpers <- struct{}{}:
		group.Go(func() {
			do()
			<-s.helpers
		})
	default:
		do()
	}
}

// deniedEntry returns the entry for a name that is out of reach.
func deniedEntry(name string, earlier *entry) *entry {
	if earlier != nil && earlier.Closed == denied {
		return earlier
	}
	return &entry{Name: name, Closed: denied}
}

// file describes something other than a folder.
func (s *scan) file(dir *nofollow.Dir, name string, info nofollow.Info, earlier *entry) *entry {
	// A file whose content has yet to be kept gets a new entry, since Take will fill that in.
	if earlier != nil && !earlier.IsRecent && earlier.looksLike(info) &&
		(s.follows || earlier.Digest != "" || !info.Mode.IsRegular()) {
		return earlier
	}
	e := entryOf(name, info, s.began)
	if info.IsLink() {
		e.Target, _ = dir.Readlink(name) // One that is gone by now differs from any other.
	}
	return e
}
