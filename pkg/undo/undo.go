package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// undoTool is the tool in whose name every undo is recorded.
const undoTool = "undo_change"

// Find returns the change with this id or, with no id, the latest that allowed accepts.
func Find(home, id string, allowed func(Entry) bool) (Entry, error) {
	return find(context.Background(), home, id, allowed)
}

// parseID returns an id without the spaces and the leading # that a person or a model may give it.
func parseID(id string) string { return strings.TrimLeft(strings.TrimSpace(id), "#") }

// errNoSuchChange starts the errors for a change that the store does not have.
var errNoSuchChange = errors.New("there is no change")

// find is like Find, and stops when ctx ends. allowed may be nil if id is not empty.
func find(ctx context.Context, home, id string, allowed func(Entry) bool) (Entry, error) {
	id = parseID(id)
	for e, err := range History(home) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return e, err
		}
		if e.ID == id || (id == "" && e.Latest() && allowed(e)) {
			return e, nil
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
	err = s.withJournal(ctx, func(j *journal) error {
		e, err := s.findUndoable(ctx, id)
		undone.Entry = e
		if err != nil {
			return err
		}
		if e.Incomplete {
			return s.finishRollBack(ctx, j, e)
		}
		var applied *Tx
		undoID, err = s.attemptRepeatedly(ctx, j, undoTool, func(tx *Tx) error {
			applied = tx
			return tx.invert(e)
		})
		undone.Remarks = applied.Remarks()
		return err
	})
	return undone, undoID, err
}

// findUndoable returns the change that an undo of id would take back, or why there can be none.
func (s *Store) findUndoable(ctx context.Context, id string) (Entry, error) {
	e, err := find(ctx, s.policy.Home, id, func(e Entry) bool { return s.checkMayUndo(e) == nil })
	if errors.Is(err, errNoSuchChange) && s.lostUpTo > 0 {
		err = fmt.Errorf("%w; the undo store was deleted, with the changes up to %d", err, s.lostUpTo)
	}
	if err != nil {
		return e, err
	}
	if err := s.checkMayUndo(e); err != nil {
		return e, err
	}
	if e.UndoneBy != "" {
		return e, fmt.Errorf("change %s is undone already, by change %s; undo that one to bring it back",
			e.ID, e.UndoneBy)
	}
	if e.effective().Dropped {
		return e, fmt.Errorf("change %s cannot be undone, because the person dropped the files that it kept", e.ID)
	}
	return e, nil
}

// Visible reports whether the policy lets its holder know of a change.
func (s *Store) Visible(e Entry) bool {
	return !slices.ContainsFunc(e.Paths, func(path string) bool { return s.policy.CheckRead(path) != nil })
}

// checkMayUndo returns a refusal unless the policy allows every path of a change to be read and written.
func (s *Store) checkMayUndo(e Entry) error {
	if !s.Visible(e) {
		const outside = "change %s is outside the allowed folders; the person can run `drawbridge undo %[1]s`"
		return policy.Refuse(outside, e.ID)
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
