package undo

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/docker/go-units"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/recording"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const (
	day            = 24 * time.Hour
	maxSegmentSize = 4 << 20
)

// fits reports whether a store that has used bytes can take need more. A full store has a reserve of a tenth of its
// limit. One change may take only half of what is left of that, so a large change never shuts out the small ones.
func fits(used, need, limit int64) bool {
	reserve := limit / 10
	return used+need <= limit || 2*need-reserve <= limit-used
}

// A claim is what a change asks of the store.
type claim struct {
	bytes int64
	// mayOverfill lets it into a store that is full.
	mayOverfill bool
	// isUndo says that it may need the oldest segment.
	isUndo bool
}

// makeRoom readies the journal for a change, drops what it may, and refuses a change that does not fit. It returns the
// size of the store without the change, also with a refusal.
func (s *Store) makeRoom(ctx context.Context, j *journal, c claim) (used int64, err error) {
	now := s.now()
	hasRecord := !j.last.Time.IsZero()
	isNewDay := hasRecord && !j.last.Time.Truncate(day).Equal(now.Truncate(day))
	if len(j.segments) == 0 || isNewDay || (hasRecord && j.size >= maxSegmentSize) {
		if err := j.rotate(); err != nil {
			return 0, err
		}
	}
	used = j.last.Used
	need, limit := c.bytes, s.policy.UndoMaxSize
	if c.mayOverfill || (hasRecord && !isNewDay && fits(used, need, limit)) {
		return used, nil
	}

	if !hasRecord || used+need > limit { // The recorded size may be too high, so the store is measured.
		used, err = sizeOf(ctx, j.dir)
		if err != nil {
			return 0, err
		}
	}
	if !c.isUndo {
		used, err = s.dropOldSegments(ctx, j, now, s.dropBuilt(ctx, used, need), need)
		if err != nil {
			return 0, err
		}
	}
	if !fits(used, need, limit) {
		return used, fullStoreError(used, need, limit)
	}
	return used, nil
}

// dropBuilt erases the kept results of builds, oldest first, for as long as that helps need more bytes to fit. It takes
// the size of the store as used, and returns the new size.
func (s *Store) dropBuilt(ctx context.Context, used, need int64) int64 {
	if limit := s.policy.UndoMaxSize; used+need <= limit || need > limit {
		return used
	}
	folders, _ := fs.Glob(os.DirFS(s.dir), "*/*."+commandSlot+"/"+recording.BuiltFolder)
	slices.SortFunc(folders, func(a, b string) int { // Ids have no leading zeros in a slot's name.
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	for _, folder := range folders {
		if used+need <= s.policy.UndoMaxSize {
			break
		}
		if size, err := sizeOf(ctx, s.slotPath(folder)); err == nil && fstree.Remove(s.slotPath(folder)) == nil {
			used = max(used-size, 0)
		}
	}
	return used
}

// dropOldSegments erases the segments that have expired, and those older than policy.MinUndoDays for as long as that
// helps need more bytes to fit. It takes the size of the store as used, and returns the new size.
func (s *Store) dropOldSegments(ctx context.Context, j *journal, now time.Time, used, need int64) (int64, error) {
	limit := s.policy.UndoMaxSize
	for len(j.segments) > 1 {
		oldest := j.segments[0]
		tail, err := oldest.readTail()
		if err != nil {
			return 0, err
		}
		age := now.Sub(tail.last.Time)
		hasExpired := age >= time.Duration(s.policy.UndoDays)*day
		makesRoom := used+need > limit && need <= limit && age >= policy.MinUndoDays*day
		if !hasExpired && !makesRoom {
			break
		}
		size, err := sizeOf(ctx, oldest.path)
		if err != nil {
			return 0, err
		}
		if err := fstree.Remove(oldest.path); err != nil {
			return 0, err
		}
		j.segments = j.segments[1:]
		used = max(used-size, 0)
	}
	return used, nil
}

// fullStoreError returns the refusal for a change that does not fit in the store, with what the person can do.
func fullStoreError(used, need, limit int64) error {
	size := func(bytes int64) string { return units.BytesSize(float64(bytes)) }
	const refused = "nothing was changed, because it could not be undone: that takes %s, and the undo store "
	if need > limit {
		return policy.Refuse(refused+"holds %s in all; the person can raise UNDO_MAX_SIZE", size(need), size(limit))
	}
	return policy.Refuse(refused+"has %s of its %s in use; the person can raise UNDO_MAX_SIZE, or see what fills it "+
		"with `drawbridge changes --largest` and give up the undo of a change for good with "+
		"`drawbridge changes --drop ID`", size(need), size(used), size(limit))
}

// sizeOf returns how many bytes a file, or all the files in a folder, take on disk.
func sizeOf(ctx context.Context, path string) (size int64, err error) {
	err = fstree.Visit(ctx, path, func(node fstree.Node) error {
		size += node.DiskSize()
		return nil
	})
	return size, err
}
