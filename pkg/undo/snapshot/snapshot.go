// Package snapshot finds what a command changed by comparing a folder before and after it, where the system cannot
// report each change.
//
// Start with Open, which returns the Cache. Cache.Take describes every file in a folder and keeps its content, and
// Snapshot.Compare returns what differs later. A folder's latest description is its index, so a later Take reads only
// the files that have changed. Equal content is kept once.
package snapshot

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/undo/recording"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// An entry is a file, a link or a folder, as it was seen. It is stored in an index.
type entry struct {
	Name string
	Mode fs.FileMode
	// These are as in nofollow.Info, with times in nanoseconds.
	Size, Modified, Changed int64
	Inode                   uint64
	Target                  string // of a link
	// Digest is the SHA-256 under which a file's content is kept, or "" if it is not.
	Digest string
	// IsRecent says that it had changed so lately that another change might not show in its times.
	IsRecent bool
	// Closed says why a folder was not looked into, or a file not looked at.
	Closed reason
	// Children are in the order of their names.
	Children []*entry
}

// A reason says why something is not described. The numbers are stored.
type reason uint8

const (
	denied   reason = iota + 1 // The policy hides it, or lets no command write it.
	isRemade                   // A tool makes it again.
	nested                     // It is a repository, and so has a snapshot of its own.
	unseen                     // The budget ran out, or it could not be listed.
)

// entryOf returns the entry for a name with this Info, seen at a moment.
func entryOf(name string, info nofollow.Info, seen time.Time) *entry {
	const coarsestTick = 2 * time.Second
	e := &entry{
		Name: name, Mode: info.Mode, Size: info.Size, Modified: info.ModTime.UnixNano(), Changed: info.Changed,
		Inode: info.Inode, IsRecent: info.MayHaveChangedSince(seen),
	}
	if info.Changed == 0 { // Windows has no change time.
		e.IsRecent = seen.Sub(info.ModTime).Abs() < coarsestTick
	}
	return e
}

// looksLike reports whether an Info agrees with the entry in all that a change would alter.
func (e *entry) looksLike(info nofollow.Info) bool {
	return e.Mode == info.Mode && e.Size == info.Size && e.Modified == info.ModTime.UnixNano() &&
		e.Changed == info.Changed && e.Inode == info.Inode
}

// child returns the entry of a name in a folder, or nil. The folder may be nil.
func (e *entry) child(name string) *entry {
	if e == nil {
		return nil
	}
	at, found := slices.BinarySearchFunc(e.Children, name, func(c *entry, name string) int {
		return strings.Compare(c.Name, name)
	})
	if !found {
		return nil
	}
	return e.Children[at]
}

// each calls do for an entry and all below it, each folder first.
func (e *entry) each(path string, do func(path string, e *entry)) {
	do(path, e)
	for _, child := range e.Children {
		child.each(path+string(filepath.Separator)+child.Name, do)
	}
}

// A Snapshot is a folder as it was before a command.
type Snapshot struct {
	Folder string
	// Nested has the repositories in a folder that is itself none. They are not a part of this Snapshot.
	Nested []string
	// Unkept has the files whose content is not kept, and the folders that were not looked into, for lack of time or
	// room.
	Unkept []string

	cache *Cache
	top   *entry
}

// A Difference is a path that has changed since a Snapshot.
type Difference struct {
	Path string
	// From is the path that it had, if it was moved.
	From string
	// Before is nil for what is new.
	Before *Earlier
	// IsThere says that something is at the path now.
	IsThere bool
	// IsRemade marks a folder that a tool makes again, and of which nothing is kept.
	IsRemade bool

	before, after *entry
}

// An Earlier is what was at a path.
type Earlier struct {
	Mode           fs.FileMode
	Size, Modified int64
	Target         string
	// Digest names a file's content for Cache.Export, and is "" if that is not kept.
	Digest string
	// IsUnknown marks a folder whose content was not looked at.
	IsUnknown bool
}

// Compare returns what differs from the Snapshot now, each folder before what is in it. It may name a file that has
// only been touched.
func (s *Snapshot) Compare(ctx context.Context) (found []Difference) {
	now := (&scan{ctx: ctx, policy: s.cache.policy, follows: true}).run(s.Folder, s.top)
	var compare func(path string, before, after *entry)
	compare = func(path string, before, after *entry) {
		if before == after {
			return
		}
		if (before != nil && before.Closed == denied) || (after != nil && after.Closed == denied) {
			return
		}
		if d, differs := s.difference(path, before, after); differs {
			found = append(found, d)
		}
		bothAreFolders := before != nil && after != nil && before.Mode.IsDir() && after.Mode.IsDir()
		if bothAreFolders && (before.Closed != 0 || after.Closed != 0) {
			return
		}
		for _, name := range namesIn(before, after) {
			compare(path+string(filepath.Separator)+name, before.child(name), after.child(name))
		}
	}
	compare(s.Folder, s.top, now)
	return found
}

// namesIn returns the names in either of two entries, in order. Each may be nil.
func namesIn(entries ...*entry) (names []string) {
	for _, e := range entries {
		if e != nil {
			for _, child := range e.Children {
				names = append(names, child.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// difference compares two entries of one path, apart from what is in them. One may be nil.
func (s *Snapshot) difference(path string, before, after *entry) (d Difference, differs bool) {
	d = Difference{Path: path, IsThere: after != nil, before: before, after: after}
	if before == nil {
		d.IsRemade = after.Closed == isRemade
		return d, true
	}
	d.IsRemade = before.Closed == isRemade
	d.Before = &Earlier{
		Mode: before.Mode, Target: before.Target, Digest: before.Digest,
		IsUnknown: before.Closed == nested || before.Closed == unseen,
	}
	switch {
	case before.Mode.IsRegular():
		d.Before.Size, d.Before.Modified = before.Size, before.Modified
		return d, after == nil || after.Mode != before.Mode || after.Size != before.Size ||
			s.isRewritten(path, before, after)
	case after == nil, after.Mode != before.Mode, after.Target != before.Target:
		return d, true
	}
	return d, d.IsRemade && after.Modified != before.Modified
}

// isRewritten reports whether a file of the same size has other content than it had.
func (s *Snapshot) isRewritten(path string, before, after *entry) bool {
	if before.Digest == "" {
		return before.Modified != after.Modified || before.Inode != after.Inode
	}
	digest, err := recording.DigestOf(path)
	return err != nil || digest != before.Digest
}

// Lacks returns what is not kept at or below a path.
func (s *Snapshot) Lacks(path string) (unkept []string) {
	for _, lacking := range s.Unkept {
		if policy.Within(path, lacking) || policy.Within(lacking, path) {
			unkept = append(unkept, lacking)
		}
	}
	return unkept
}
