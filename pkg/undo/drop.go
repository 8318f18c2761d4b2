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
	if c.Command != nil && filepath.IsLocal(c.Command.Slot) {
		return []string{filepath.Join(storeDir, filepath.FromSlash(c.Command.Slot))}
	}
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
	err = s.withJournal(ctx, func(j *journal) error {
		dropped, err = find(ctx, s.policy.Home, id, nil)
		if err != nil {
			return err
		}
		freed, err = KeptBytes(ctx, s.policy.Home, dropped)
		if err != nil {
			return err
		}
		if freed == 0 {
			return fmt.Errorf("change %s keeps no files that could be dropped", dropped.ID)
		}
		return s.eraseOnRecord(ctx, j, dropped, freed)
	})
	return dropped, freed, err
}

// eraseOnRecord erases the size bytes that are kept for a change, between a start and an end on the audit chain.
func (s *Store) eraseOnRecord(ctx context.Context, j *journal, e Entry, size int64) error {
	intent := map[string]any{"change": auditRecord(e.id, e.change), "bytes": size}
	start, err := s.audit.Append(audit.KindStart, dropTool, intent)
	if err != nil {
		return fmt.Errorf("nothing was dropped, because that must be on record: %w", err)
	}
	outcome := map[string]any{"start": start, "outcome": "ok"}
	eraseErr := s.erase(ctx, j, e)
	if eraseErr != nil {
		outcome["outcome"] = "error"
		outcome["error"] = redact.String(eraseErr.Error())
	}
	_, recordErr := s.audit.Append(audit.KindEnd, dropTool, outcome)
	return errors.Join(eraseErr, recordErr)
}

// erase removes the files that are kept for a change. It marks the change as dropped first, so that a part of a copy
// is never restored.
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
