package undo

import (
	"context"
	"time"

	"github.com/docker/go-units"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const (
	day         = 24 * time.Hour
	segmentSize = 4 << 20
)

// fits reports whether a store that has used bytes can take need more. A full store has a reserve of a tenth of its
// limit. One change may take only half of what is left of that, so a large change never shuts out the small ones.
func fits(used, need, limit int64) bool {
	reserve := limit / 10
	return used+need <= limit || 2*need-reserve <= limit-used
}

// makeRoom readies the journal for a change that adds need bytes, and returns the size of the store without it.
func (s *Store) makeRoom(ctx context.Context, j *journal, tx *Tx) (used int64, err error) {
	need := tx.cost
	now, used := s.now(), j.last.Used
	known := !j.last.Time.IsZero()
	newDay := known && !j.last.Time.Truncate(day).Equal(now.Truncate(day))
	if len(j.segments) == 0 || newDay || (known && j.size >= segmentSize) {
		if err := j.rotate(); err != nil {
			return 0, err
		}
	}
	limit := s.policy.UndoMaxSize
	if tx.mayOverfill || (known && !newDay && fits(used, need, limit)) {
		return used, nil
	}

	if !known || used+need > limit { // Used never counts down, so look before refusing
		if used, err = sizeOf(ctx, j.dir); err != nil {
			return 0, err
		}
	}
	for len(j.segments) > 1 && tx.change.Undoes == 0 { // An undo may need the oldest segment.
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
			err = fstree.Remove(oldest.path)
		}
		if err != nil {
			return 0, err
		}
		j.segments, used = j.segments[1:], max(used-size, 0)
	}
	if !fits(used, need, limit) {
		return 0, refuseFull(used, need, limit)
	}
	return used, nil
}

func refuseFull(used, need, limit int64) error {
	size := func(bytes int64) string { return units.BytesSize(float64(bytes)) }
	const refused = "nothing was changed, because it could not be undone: that takes %s, and the undo store "
	if need > limit {
		return policy.Refuse(refused+"holds %s in all; the person can raise UNDO_MAX_SIZE", size(need), size(limit))
	}
	return policy.Refuse(refused+"has %s of its %s in use; the person can raise UNDO_MAX_SIZE, or see what fills it "+
		"with `drawbridge changes --largest` and give up the undo of a change for good with "+
		"`drawbridge changes --drop ID`", size(need), size(used), size(limit))
}

func sizeOf(ctx context.Context, path string) (size int64, err error) {
	err = fstree.Visit(ctx, path, func(node fstree.Node) error {
		size += node.Room()
		return nil
	})
	return size, err
}
