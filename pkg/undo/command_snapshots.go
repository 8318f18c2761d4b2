package undo

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/undo/recording"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/snapshot"
)

// pinnedSuffix ends the name of a snapshot's index in a workspace.
const pinnedSuffix = ".snapshot"

// pinnedSnapshots returns the indexes in a workspace.
func pinnedSnapshots(folder string) []string {
	names, _ := fs.Glob(os.DirFS(folder), "*"+pinnedSuffix)
	for i, name := range names {
		names[i] = filepath.Join(folder, name)
	}
	return names
}

// Snapshot describes a folder before the command runs, so that Finish can find what changed there. Use it where no
// listener reports the changes. The folder may lie in that of another snapshot only as one of its Nested. ctx and first
// are as for snapshot.Cache.Take.
func (c *Command) Snapshot(ctx context.Context, folder string, first []string) (*snapshot.Snapshot, error) {
	workspace, err := c.workspace.Folder()
	if err != nil {
		return nil, err
	}
	pinned := filepath.Join(workspace, fmt.Sprint("s", len(c.snapshots), pinnedSuffix))
	taken, err := c.store.snapshots().Take(ctx, folder, first, pinned)
	if err == nil {
		c.snapshots, c.isInferred = append(c.snapshots, taken), true
	}
	return taken, err
}

// HasSnapshots reports whether Snapshot has taken any.
func (c *Command) HasSnapshots() bool { return c.snapshots != nil }

// HasSnapshotOf reports whether a folder has had a snapshot lately, so that the next is quick.
func (s *Store) HasSnapshotOf(folder string) bool { return s.snapshots().Has(folder) }

// LatestPaths returns the paths of the last few changes, newest first.
func (s *Store) LatestPaths() (paths []string) {
	const maxPaths = 200
	for e, err := range History(s.policy.Home) {
		if err != nil || len(paths) >= maxPaths {
			break
		}
		paths = append(paths, e.Paths...)
	}
	return paths
}

// compareSnapshots gives the recording all that differs from the snapshots.
func (c *Command) compareSnapshots(ctx context.Context) {
	var differences []snapshot.Difference
	for _, taken := range c.snapshots {
		for _, d := range taken.Compare(ctx) {
			hasItsOwn := func(other *snapshot.Snapshot) bool { return other != taken && other.Folder == d.Path }
			if !slices.ContainsFunc(c.snapshots, hasItsOwn) {
				differences = append(differences, d)
			}
		}
	}
	for _, d := range snapshot.WithMoves(differences) {
		c.observe(d)
	}
}

// observe gives the recording one difference.
func (c *Command) observe(d snapshot.Difference) {
	switch was := d.Before; {
	case was == nil:
		c.ObserveNew(d.Path, d.IsRemade)
	case d.From != "":
		c.ObserveMove(d.From, d.Path, &recording.State{Mode: was.Mode, Size: was.Size, Modified: was.Modified})
	case d.IsRemade:
		c.ObserveLeftOut(d.Path)
	default:
		before := &recording.State{
			Mode: was.Mode, Size: was.Size, Modified: was.Modified, Target: recording.Text(was.Target),
			SHA256: was.Digest, Lost: was.IsUnknown && !d.IsThere,
		}
		var fill func(string) error
		if was.Digest != "" {
			fill = func(slot string) error { return c.store.snapshots().Export(was.Digest, slot) }
		}
		c.Observe(d.Path, before, d.IsThere, fill)
	}
}
