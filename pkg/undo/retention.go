package undo

import (
	"context"
	"time"

	"github.com/docker/go-units"

	"github.com/drawbridge-mcp/drawbridge/pkg/tree"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const (
	day         = 24 * time.Hour
	segmentSize = 4 << 20
)

// makeRoom readies the journal for a change that adds need bytes, and gives the
// size of the store without it. Only an undo may overfill the store, because a
// change that could not be undone would break the promise that filled it.
func (s *Store) makeRoom(ctx context.Context, j *journal, need int64, isUndo bool) (used int64, err error) {
	now, used := s.now(), j.last.Used
	known := !j.last.Time.IsZero()
	newDay := known && !j.last.Time.Truncate(day).Equal(now.Truncate(day))
	if len(j.segments) == 0 || newDay || (known && j.size >= segmentSize) {
		if err := j.rotate(); err != nil {
			return 0, err
		}
	}
	limit := s.policy.UndoMaxSize
	if isUndo || (known && !newDay && used+need <= limit) { // an undo may need the oldest segment
		return used, nil
	}

	if !known || used+need > limit { // Used never counts down, so look before refusing
		if used, err = sizeOf(ctx, j.dir); err != nil {
			return 0, err
		}
	}
	for len(j.segments) > 1 {
		oldest := j.segments[0]
		end, err := oldest.ending()
		if err != nil {
			return 0, err
		}
		age := now.Sub(end.last.Time)
		helps := used+need > limit && need <= limit && age >= policy.MinUndoDays*day
		if !helps && age < time.Duration(s.policy.UndoDays)*day {
			break
		}
		size, err := sizeOf(ctx, oldest.path)
		if err == nil {
			err = tree.Remove(oldest.path)
		}
		if err != nil {
			return 0, err
		}
		j.segments, used = j.segments[1:], max(used-size, 0)
	}
	if used+need > limit {
		return 0, policy.Refuse("nothing was changed, because it could not be undone: that takes %s, and the undo store has %s of its %s in use, "+
			"none of it %d days old; the person can raise UNDO_MAX_SIZE, or make this change by hand",
			units.BytesSize(float64(need)), units.BytesSize(float64(used)), units.BytesSize(float64(limit)), policy.MinUndoDays)
	}
	return used, nil
}

func sizeOf(ctx context.Context, path string) (size int64, err error) {
	err = tree.Visit(ctx, path, func(node tree.Node) error {
		if !node.Mode.IsDir() {
			size += node.Size
		}
		return nil
	})
	return size, err
}
