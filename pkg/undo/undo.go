package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/tree"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const undoTool = "undo_change"

// Find gives the change with this id or, with no id, the latest that allowed accepts.
func Find(home, id string, allowed func(Entry) bool) (Entry, error) {
	id = strings.TrimLeft(strings.TrimSpace(id), "#")
	for e, err := range History(home) {
		if err != nil || e.ID == id || (id == "" && e.Latest() && allowed(e)) {
			return e, err
		}
	}
	if id == "" {
		return Entry{}, errors.New("there is no change to undo")
	}
	return Entry{}, fmt.Errorf("there is no change %q; list_changes or `drawbridge changes` shows those that are kept", id)
}

// Undo takes back a change, by default the latest that the policy allows. It
// gives that change and the id of the undo, which is a change like any other.
func (s *Store) Undo(ctx context.Context, id string) (undone Entry, undoID int64, err error) {
	err = s.locked(ctx, func(j *journal) error {
		if undone, err = Find(s.policy.Home, id, func(e Entry) bool { return s.mayUndo(e) == nil }); err != nil {
			return err
		}
		if err := s.mayUndo(undone); err != nil {
			return err
		}
		if undone.UndoneBy != "" {
			return fmt.Errorf("change %s is undone already, by change %s; undo that one to bring it back", undone.ID, undone.UndoneBy)
		}
		if undone.Incomplete {
			return s.finishRollBack(ctx, j, undone)
		}
		undoID, err = s.attempt(ctx, j, undoTool, func(tx *Tx) error { return tx.invert(undone) })
		return err
	})
	return undone, undoID, err
}

// Visible reports whether the policy lets its holder know of a change.
func (s *Store) Visible(e Entry) bool {
	return !slices.ContainsFunc(e.Paths, func(path string) bool { return s.policy.CheckRead(path) != nil })
}

func (s *Store) mayUndo(e Entry) error {
	if !s.Visible(e) {
		return policy.Refuse("change %s is outside the allowed folders; the person can run `drawbridge undo %[1]s`", e.ID)
	}
	for _, path := range e.Paths {
		if err := s.policy.CheckWrite(path, true); err != nil {
			return err
		}
	}
	return nil
}

// finishRollBack tries again to take back a change that was cut short.
func (s *Store) finishRollBack(ctx context.Context, j *journal, e Entry) error {
	if err := s.rollBack(e.change, e.change.Steps); err != nil {
		return err
	}
	audit.Note(ctx, "change", auditRecord(e.id, e.change))
	last := j.last
	if err := j.append(record{ID: e.id, Time: last.Time, Used: last.Used, End: endAborted}); err != nil || e.id == last.ID {
		return err
	}
	return j.append(last) // the last line must hold the highest id
}

// invert plans the opposite of each step, last first.
func (tx *Tx) invert(e Entry) error {
	inForce := cmp.Or(e.redo, &e)
	tx.change.Undoes = inForce.id
	for _, st := range slices.Backward(inForce.change.Steps) {
		err := tx.invertStep(st)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%q has been moved or removed since", st.Path)
		}
		if err != nil {
			return fmt.Errorf("change %s was not undone: %w", e.ID, err)
		}
	}
	if len(tx.change.Steps) == 0 {
		return fmt.Errorf("change %s was not undone: %q has changed since", e.ID, e.Paths[0])
	}
	return nil
}

func changedSince(path string) error {
	return fmt.Errorf("%q has changed since; undo the later changes to it first, or edit it", path)
}

func (tx *Tx) invertStep(st *step) error {
	switch st.Op {
	case opRewrite:
		return tx.invertRewrite(st)
	case opMkdir:
		return tx.removeIfEmpty(st.Path)
	case opRmdir:
		return tx.MakeFolder(st.Path)
	case opRemove:
		slot := tx.store.slotPath(st.Slot)
		if kept, _ := exists(slot); !kept {
			return fmt.Errorf("the undo store no longer has %q", st.Path)
		}
		return tx.bring(&step{Op: opRestore, Slot: st.Slot, Path: st.Path}, slot, st.Path)
	}
	if err := tx.unchanged(st); err != nil {
		return err
	}
	switch st.Op {
	case opMove:
		return tx.Move(st.Path, st.From)
	case opRespell:
		return tx.Respell(st.Path, st.From)
	default:
		return tx.Remove(st.Path)
	}
}

// unchanged refuses if what a step put at its path is no longer as it left it.
func (tx *Tx) unchanged(st *step) error {
	if st.Print == "" { // a file too large for a Print
		_, err := tx.openAsLeft(st)
		return err
	}
	now, err := tree.Fingerprint(tx.ctx, st.Path)
	if err == nil && now != st.Print {
		return changedSince(st.Path)
	}
	return err
}

func (tx *Tx) openAsLeft(st *step) (*File, error) {
	file, err := tx.open(st.Path, func(size int64) error {
		if size != st.Size {
			return changedSince(st.Path)
		}
		return nil
	})
	if err == nil && audit.DigestOf(file.Data).SHA256 != st.After {
		return nil, changedSince(st.Path)
	}
	return file, err
}

func (tx *Tx) invertRewrite(st *step) error {
	file, err := tx.openAsLeft(st)
	if err != nil {
		return err
	}
	before, err := tx.store.previous(st, file.Data)
	if err != nil {
		return errors.New(err.Error()) // not wrapped: it is the store's file that is missing, not the person's
	}
	return tx.rewrite(file, before)
}

// removeIfEmpty leaves a folder that has come to hold other things.
func (tx *Tx) removeIfEmpty(path string) error {
	dir, err := nofollow.OpenDir(path)
	if err != nil {
		return ignoreMissing(err)
	}
	defer dir.Close()
	entries, err := dir.List()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if stays, err := tx.exists(dir.Join(entry.Name)); err != nil || stays {
			return err
		}
	}
	info, err := nofollow.Stat(path)
	if err != nil || tx.store.policy.CheckWrite(path, true) != nil {
		return err
	}
	tx.add(&step{Op: opRmdir, Path: path, Mode: uint32(info.Mode.Perm())})
	tx.planned[path] = false
	return nil
}
