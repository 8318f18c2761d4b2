package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const undoTool = "undo_change"

// Find returns the change with this id or, with no id, the latest that allowed accepts.
func Find(home, id string, allowed func(Entry) bool) (Entry, error) {
	return find(context.Background(), home, id, allowed)
}

func parseID(id string) string { return strings.TrimLeft(strings.TrimSpace(id), "#") }

// errNoSuchChange starts the errors for a change that the store does not have.
var errNoSuchChange = errors.New("there is no change")

func find(ctx context.Context, home, id string, allowed func(Entry) bool) (Entry, error) {
	id = parseID(id)
	for e, err := range History(home) {
		err = cmp.Or(err, ctx.Err())
		if err != nil || e.ID == id || (id == "" && e.Latest() && allowed(e)) {
			return e, err
		}
	}
	if id == "" {
		return Entry{}, fmt.Errorf("%w to undo", errNoSuchChange)
	}
	return Entry{}, fmt.Errorf("%w %q; list_changes or `drawbridge changes` shows those that are kept",
		errNoSuchChange, id)
}

// An Undone is a change that was taken back.
type Undone struct {
	Entry
	// Remarks are those of the undo, as Tx.Remarks returns them.
	Remarks string
}

// Undo takes back a change, by default the latest that the policy allows. It
// returns that change and the id of the undo, which is a change like any other.
func (s *Store) Undo(ctx context.Context, id string) (undone Undone, undoID int64, err error) {
	err = s.locked(ctx, func(j *journal) error {
		e, err := s.undoable(ctx, id)
		undone.Entry = e
		if err != nil {
			return err
		}
		if e.Incomplete {
			return s.finishRollBack(ctx, j, e)
		}
		var last *Tx
		undoID, err = s.attempts(ctx, j, undoTool, func(tx *Tx) error {
			last = tx
			return tx.invert(e)
		})
		undone.Remarks = last.Remarks()
		return err
	})
	return undone, undoID, err
}

// undoable returns the change that an undo of id would take back, or why there can be none.
func (s *Store) undoable(ctx context.Context, id string) (Entry, error) {
	e, err := find(ctx, s.policy.Home, id, func(e Entry) bool { return s.mayUndo(e) == nil })
	if errors.Is(err, errNoSuchChange) && s.lostUpTo > 0 {
		err = fmt.Errorf("%w; the undo store was deleted, with the changes up to %d", err, s.lostUpTo)
	}
	if err != nil {
		return e, err
	}
	if err := s.mayUndo(e); err != nil {
		return e, err
	}
	if e.UndoneBy != "" {
		return e, fmt.Errorf("change %s is undone already, by change %s; undo that one to bring it back",
			e.ID, e.UndoneBy)
	}
	if e.inForce().Dropped {
		return e, fmt.Errorf("change %s cannot be undone, because the person dropped the files that it kept", e.ID)
	}
	return e, nil
}

// Visible reports whether the policy lets its holder know of a change.
func (s *Store) Visible(e Entry) bool {
	return !slices.ContainsFunc(e.Paths, func(path string) bool { return s.policy.CheckRead(path) != nil })
}

func (s *Store) mayUndo(e Entry) error {
	if !s.Visible(e) {
		return policy.Refuse(
			"change %s is outside the allowed folders; the person can run `drawbridge undo %[1]s`",
			e.ID,
		)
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
	return j.amend(record{ID: e.id, End: endAborted})
}

// invert plans the opposite of each step, last first.
func (tx *Tx) invert(e Entry) error {
	inForce := e.inForce()
	tx.change.Undoes = inForce.id
	for i, st := range slices.Backward(inForce.change.Steps) {
		if err := tx.ctx.Err(); err != nil {
			return err
		}
		err := tx.invertStep(st, tx.store.arrivalOf(tx.ctx, inForce, i))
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
	// A full store must not prevent an undo. A redo that keeps more is held to the limit, or the two in turn would
	// grow the store without bound.
	isRedo := e.Undoes != ""
	keepsMore := func(st *step) bool { return st.Op == opRemove || st.Op == opRewrite }
	tx.mayOverfill = !isRedo || !slices.ContainsFunc(tx.change.Steps, keepsMore)
	return nil
}

func changedSince(path string) error {
	return fmt.Errorf("%q has changed since; undo the later changes to it first, or edit it", path)
}

func (tx *Tx) invertStep(st *step, arrived arrival) error {
	switch st.Op {
	case opRewrite:
		return tx.invertRewrite(st)
	case opMkdir:
		return tx.removeIfEmpty(st.Path)
	case opRmdir:
		return tx.MakeFolder(st.Path)
	case opRemove:
		return tx.restore(st, arrived)
	}
	if err := tx.unchanged(st); err != nil {
		return err
	}
	switch st.Op {
	case opMove:
		back := &step{Op: opMove, From: st.Path, Path: st.From, rejoin: arrived.SplitLinks}
		return tx.bring(back, back.From, back.From, back.Path)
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
	now, err := fstree.Fingerprint(tx.ctx, st.Path)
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
