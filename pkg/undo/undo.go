package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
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
	// Remarks are what a reply must say of the undo, each as a line that starts with a newline.
	Remarks string
}

// undoOptions say how much of a change is taken back, and on whose authority.
type undoOptions struct {
	// part is the resolved path at or below which the change is taken back, or "" for all of it.
	part string
	// agreed has the concerns that the person has just agreed to.
	agreed []concern
	// repositories are the .git folders that go altogether, because an earlier member of the same group made them.
	repositories []string
	// isRollBack says that the undo only brings back what was there when the store's lock was taken. That needs no
	// approval, and no room.
	isRollBack bool
}

// An allStaysError says that an undo did nothing, because all that is left of the change must stay as it is.
type allStaysError struct {
	// message is the error of that undo, and remark says the same in the reply to the undo of a group.
	message, remark string
}

func (e *allStaysError) Error() string { return e.message }

// Undo takes back a change, by default the latest that the policy allows. It
// returns that change and the id of the undo, which is a change like any other.
func (s *Store) Undo(ctx context.Context, id string) (undone Undone, undoID int64, err error) {
	return s.UndoPart(ctx, id, "")
}

// UndoPart is Undo for only what is at or below a resolved path. With no id, it takes the latest change there.
func (s *Store) UndoPart(ctx context.Context, id, part string) (undone Undone, undoID int64, err error) {
	how := undoOptions{part: part}
	for {
		err = s.withJournal(ctx, func(j *journal) (err error) {
			if undone.Entry, err = s.findUndoable(ctx, id, part); err == nil {
				undoID, err = s.undo(ctx, j, &undone, how)
			}
			return err
		})
		// The person is asked without the lock, so the undo is then planned again.
		needed, needsApproval := errors.AsType[*needsApprovalError](err)
		if !needsApproval {
			return undone, undoID, err
		}
		if err := approval.OpenStrict(s.policy, s.audit).Require(ctx, needed.request()); err != nil {
			return undone, 0, err
		}
		id, how.agreed = undone.ID, append(how.agreed, needed.concerns...)
	}
}

// undo takes back a change that has been found, and fills in the remarks.
func (s *Store) undo(ctx context.Context, j *journal, u *Undone, how undoOptions) (int64, error) {
	switch {
	case u.Incomplete:
		return 0, s.finishRollBack(ctx, j, u.Entry)
	case u.IsGroup():
		return s.undoGroup(ctx, j, u, how)
	case u.effective().change.Command != nil:
		return s.undoCommand(ctx, j, u, how)
	}
	var applied *Tx
	undoID, err := s.attemptRepeatedly(ctx, j, undoTool, func(tx *Tx) error {
		applied = tx
		return tx.invert(u.Entry, how)
	})
	u.Remarks = applied.Remarks()
	return undoID, err
}

// takesBack marks a change as the undo of another, or with part, of only that path in it.
func (c *change) takesBack(id int64, part string) {
	if part == "" {
		c.Undoes = id
	} else {
		c.PartOf, c.Part = id, strings.ToValidUTF8(part, "?")
	}
}

// ErrNothingLeft says that all of a change is already as it was before, or is of a kind that an undo leaves.
var ErrNothingLeft = errors.New("nothing left to undo")

// nothingLeftError returns the error for an undo that has found nothing to do.
func nothingLeftError(e Entry, part string) error {
	if part == "" {
		return fmt.Errorf("change %s has %w", e.ID, ErrNothingLeft)
	}
	if len(e.effective().change.Steps) > 0 && e.Touches(part) && !slices.Contains(e.Paths, part) {
		return fmt.Errorf("change %s took a folder above %q as a whole, so undo that folder", e.ID, part)
	}
	return fmt.Errorf("change %s has %w at %q", e.ID, ErrNothingLeft, part)
}

// findUndoable returns the change that an undo of id would take back, or why there can be none.
func (s *Store) findUndoable(ctx context.Context, id, part string) (Entry, error) {
	e, err := find(ctx, s.policy.Home, id, func(e Entry) bool {
		return s.checkMayUndo(e) == nil && (part == "" || e.Touches(part))
	})
	if errors.Is(err, errNoSuchChange) && s.lostUpTo > 0 {
		err = fmt.Errorf("%w; the undo store was deleted, with the changes up to %d", err, s.lostUpTo)
	}
	if err != nil {
		return e, err
	}
	return e, s.checkUndoable(e)
}

// checkUndoable returns an error if the policy forbids the undo of a change, or if it is undone or dropped.
func (s *Store) checkUndoable(e Entry) error {
	if err := s.checkMayUndo(e); err != nil {
		return err
	}
	if e.UndoneBy != "" {
		return fmt.Errorf("change %s is undone already, by change %s; undo that one to bring it back",
			e.ID, e.UndoneBy)
	}
	if e.effective().Dropped {
		return fmt.Errorf("change %s cannot be undone, because the person dropped the files that it kept", e.ID)
	}
	return nil
}

// Visible reports whether the policy lets its holder know of a change.
func (s *Store) Visible(e Entry) bool {
	return !slices.ContainsFunc(e.Paths, func(path string) bool { return s.policy.CheckRead(path) != nil })
}

// AsShown returns a change without its command's line, unless the policy lets its holder read all that the command
// could.
func (s *Store) AsShown(e Entry) Entry {
	if c := e.change.Command; c != nil && !s.policy.View().Covers(c.View) {
		e.Command = ""
	}
	return e
}

// checkMayUndo returns a refusal unless the policy allows every path of a change to be read and written.
func (s *Store) checkMayUndo(e Entry) error {
	if !s.Visible(e) {
		const outside = "change %s is outside the allowed folders; the person can run `drawbridge undo %[1]s`"
		return policy.Refuse(outside, e.ID)
	}
	for _, path := range e.Paths {
		// A command may have changed a never-writable path, and its files are checked one by one. So are the
		// members of a group.
		if (e.change.Command != nil || e.IsGroup()) && s.policy.InWritableRoot(path) {
			continue
		}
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
