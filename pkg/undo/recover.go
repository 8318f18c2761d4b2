package undo

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// Recover puts right what a killed process left behind. Every change does the
// same first; calling it at start-up spares readers a half-made change too. It
// needs no grant, because it only settles a change that the policy allowed.
func (s *Store) Recover(ctx context.Context) error {
	j, err := openJournal(s.dir)
	if err != nil || (!j.pending() && len(s.stagingFiles()) == 0 && !s.hasAbandoned()) {
		return err
	}
	// Whoever holds the lock for longer is alive, and has recovered already.
	const timeout = 500 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = s.withJournal(ctx, func(*journal) error { return s.sweepStaging() })
	if errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	return err
}

// recoverPending ends the change that a killed process left pending. It keeps a change that has landed, rolls back any
// other, and puts the outcome on the audit chain.
func (s *Store) recoverPending(j *journal) error {
	id, c := j.last.ID, j.last.Change
	end := endDone
	var err error
	if c.Command != nil {
		err = ignoreMissing(s.moveIntoSlot(c.Command))
	}
	for _, st := range c.Steps {
		err = errors.Join(err, s.settle(st))
	}
	if err == nil && !s.hasLanded(c) {
		end = endAborted
		err = s.rollBack(c, c.Steps)
	}
	data := map[string]any{"change": auditRecord(id, c)}
	if err != nil { // The change is ended all the same, since one lost drive must not stop all later changes.
		end = endIncomplete
		data["error"] = redact.String(err.Error())
	}
	data["outcome"] = end
	if _, err := s.audit.Append(audit.KindRecovery, c.Tool, data); err != nil {
		return err
	}
	if end == endDone {
		return j.end(end, s.arrivals(c)...)
	}
	return j.end(end)
}

// hasLanded reports whether a change is to be kept. After a power cut the journal may
// not say that a change ended although its caller was told so, and the person may
// have worked on the files since. So it is rolled back only on evidence that it stopped.
func (s *Store) hasLanded(c *change) bool {
	for i, st := range slices.Backward(c.Steps) {
		got, err := s.state(st)
		if err != nil || got == notApplied || got == torn {
			return false
		}
		if got == applied && i == len(c.Steps)-1 {
			return true
		}
	}
	return true
}

// rollBack takes back the steps that were begun, last first, and clears away what the change had staged.
func (s *Store) rollBack(c *change, begun []*step) error {
	for _, st := range slices.Backward(begun) {
		if err := s.revert(st); err != nil {
			return err
		}
		s.reached("reverted")
	}
	var err error
	for _, st := range c.Steps {
		err = errors.Join(err, s.settle(st))
		if st.Op == opCreate {
			err = errors.Join(err, fstree.Remove(st.From))
		}
		for _, b := range []*blob{st.Old, st.New} {
			if b != nil && b.Slot != "" {
				err = errors.Join(err, ignoreMissing(os.Remove(s.slotPath(b.Slot))))
			}
		}
	}
	return err
}
