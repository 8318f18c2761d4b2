package undo

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// dropTool names a Drop on the audit chain.
const dropTool = "changes --drop"

// keptPaths returns the files and folders beside the journal that belong to a change. They need not exist.
func (c *change) keptPaths(storeDir string) (paths []string) {
	for _, st := range c.Steps {
		var slots []string
		if st.Op == opRemove {
			slots = append(slots, st.Slot)
		}
		for _, b := range []*blob{st.Old, st.New} {
			if b != nil {
				slots = append(slots, b.Slot)
			}
		}
		for _, slot := range slots {
			if filepath.IsLocal(slot) {
				paths = append(paths, filepath.Join(storeDir, filepath.FromSlash(slot)))
			}
		}
	}
	return paths
}

// KeptBytes returns how much Drop would free for a change in the store under DRAWBRIDGE_HOME.
func KeptBytes(ctx context.Context, home string, e Entry) (total int64, err error) {
	for _, path := range e.change.keptPaths(Dir(home)) {
		// Only the folders above it are resolved, since what is kept may itself be a link.
		size, err := sizeOf(ctx, filepath.Join(policy.RealPath(filepath.Dir(path)), filepath.Base(path)))
		if ignoreMissing(err) != nil {
			return 0, err
		}
		total += size
	}
	return total, nil
}

// Drop erases for good the files that are kept for a change, which can then not be undone, and returns how many bytes
// that freed. It checks no policy, and is for the person alone: no tool may call it.
func (s *Store) Drop(ctx context.Context, id string) (dropped Entry, freed int64, err error) {
	if parseID(id) == "" {
		return Entry{}, 0, errors.New("name the change to drop; `drawbridge changes` shows the ids")
	}
	err = s.locked(ctx, func(j *journal) error {
		if dropped, err = find(ctx, s.policy.Home, id, nil); err != nil {
			return err
		}
		if freed, err = KeptBytes(ctx, s.policy.Home, dropped); err != nil {
			return err
		}
		if freed == 0 {
			return fmt.Errorf("change %s keeps no files that could be dropped", dropped.ID)
		}
		start, err := s.audit.Append(audit.KindStart, dropTool,
			map[string]any{"change": auditRecord(dropped.id, dropped.change), "bytes": freed})
		if err != nil {
			return fmt.Errorf("nothing was dropped, because that must be on record: %w", err)
		}
		outcome := map[string]any{"start": start, "outcome": "ok"}
		if err = s.erase(ctx, j, dropped); err != nil {
			outcome["outcome"], outcome["error"] = "error", redact.String(err.Error())
		}
		_, recordErr := s.audit.Append(audit.KindEnd, dropTool, outcome)
		return errors.Join(err, recordErr)
	})
	return dropped, freed, err
}

// erase marks a change as dropped before it removes anything, so that a part of a copy is never restored.
func (s *Store) erase(ctx context.Context, j *journal, e Entry) error {
	mark := record{ID: e.id, End: endDone, Dropped: true}
	if e.Incomplete {
		mark.End = endIncomplete
	}
	if err := errors.Join(j.amend(mark), j.sync()); err != nil {
		return err
	}
	for _, path := range e.change.keptPaths(s.dir) {
		if err := fstree.Remove(path); err != nil {
			return err
		}
	}
	used, err := sizeOf(ctx, s.dir)
	if err != nil {
		return err
	}
	j.last.Used = used + 2*stepCost // This covers the lines that are written next.
	return j.amend(mark)
}
