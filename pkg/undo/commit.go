package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// commit records a planned change, stages and applies its steps, and returns its id.
func (s *Store) commit(ctx context.Context, j *journal, tx *Tx) (int64, error) {
	c := &tx.change
	used, err := s.makeRoom(ctx, j, claim{bytes: tx.cost, mayOverfill: tx.mayOverfill, isUndo: c.Undoes+c.PartOf != 0})
	if err != nil {
		return 0, storeError(err)
	}
	if err := ctx.Err(); err != nil {
		return 0, fmt.Errorf("nothing was changed: %w", err)
	}
	id := j.last.ID + 1
	blobs := assignSlots(j, id, c)
	if err := j.append(record{ID: id, Time: s.now().UTC(), Used: used + tx.cost, Change: c}); err != nil {
		return 0, storeError(err)
	}
	s.reached("recorded")
	if err := s.stageAll(ctx, j, c, blobs); err != nil {
		return 0, s.abort(j, nil, err)
	}
	if err := s.applyAll(ctx, j, c); err != nil {
		return 0, err
	}
	_ = j.end(endDone, s.arrivals(c)...) // The change has landed, and recovery would find that too.
	audit.Note(ctx, "change", auditRecord(id, c))
	return id, nil
}

// stageAll stages the steps of a change, and puts its record and its blobs on disk.
func (s *Store) stageAll(ctx context.Context, j *journal, c *change, blobs []*blob) error {
	// New content goes to temporary files while the record goes to the disk.
	recorded := make(chan error, 1)
	go func() { recorded <- errors.Join(s.saveBlobs(j, blobs), j.sync()) }()
	failed, err := s.forEachStep(c.Steps, "staged", func(st *step) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return s.stage(st)
	})
	if err := <-recorded; err != nil {
		return fmt.Errorf("the undo store could not record the change: %w", err)
	}
	if err != nil {
		return stepError(c.Steps[failed], err)
	}
	return nil
}

// applyAll applies the steps of a change that is on record, or takes them back.
func (s *Store) applyAll(call context.Context, j *journal, c *change) error {
	// A cancel stops a copy between drives. The call's time limit does not, or a large move could never be made.
	ctx, cancel := context.WithCancel(context.WithoutCancel(call))
	defer cancel()
	stop := context.AfterFunc(call, func() {
		if errors.Is(call.Err(), context.Canceled) {
			cancel()
		}
	})
	defer stop()

	if j.isDeleted() {
		return s.abort(j, nil, errStoreDeleted)
	}
	failed, err := s.forEachStep(c.Steps, "applied", func(st *step) error { return s.apply(ctx, st) })
	if err == nil {
		return nil
	}
	begun := c.Steps[:failed+1]
	if isWorthRetrying(err) {
		begun = c.Steps[:failed] // What is in that file now is another program's, however much it looks like ours.
	}
	cause := stepError(c.Steps[failed], err)
	if edited := s.overtakenRewrites(c.Steps[:failed]); len(edited) > 0 {
		// A new plan would edit these a second time, so the cause is not wrapped.
		cause = fmt.Errorf("%s; another program has also changed %q since it was edited", cause.Error(), edited)
		return endAsIncomplete(j, cause, cmp.Or(s.rollBack(c, begun), errors.New("that edit stays")))
	}
	return s.abort(j, begun, cause)
}

// overtakenRewrites returns the paths of the applied steps that a rollback would have to leave as they are.
func (s *Store) overtakenRewrites(done []*step) (paths []string) {
	for _, st := range done {
		if st.Op != opRewrite {
			continue
		}
		if got, _ := s.state(st); got == overtaken {
			paths = append(paths, st.Path)
		}
	}
	return paths
}

// forEachStep calls do for each step until one fails, and then returns that step's index. It reports the point to
// s.reached after each step.
func (s *Store) forEachStep(steps []*step, point string, do func(*step) error) (failed int, err error) {
	for i, st := range steps {
		if err := do(st); err != nil {
			return i, err
		}
		s.reached(point)
	}
	return 0, nil
}

// abort takes back the steps that were begun, ends the pending change, and returns the error for the caller.
func (s *Store) abort(j *journal, begun []*step, cause error) error {
	if j.isDeleted() { // That is why a file was missing, whichever one the error names.
		cause = errStoreDeleted
	}
	if err := s.rollBack(j.last.Change, begun); err != nil {
		return endAsIncomplete(j, cause, err)
	}
	_ = j.end(endAborted)
	return fmt.Errorf("%w; nothing was changed", cause)
}

// endAsIncomplete ends a change whose rollback failed. Its error wraps nothing, so that the change is not tried again.
func endAsIncomplete(j *journal, cause, rollBackErr error) error {
	id := j.last.ID
	_ = j.end(endIncomplete) // If this fails, recovery tries again.
	return fmt.Errorf("%s; and the part already done could not all be taken back: %s; "+
		"undo_change with changeId %d tries again", cause.Error(), rollBackErr.Error(), id)
}

// stepError returns the error of a failed step, reworded to name the person's path and not a temporary one.
func stepError(st *step, err error) error {
	if _, isBusy := errors.AsType[*fstree.BusyError](err); isBusy && st.Op == opMove {
		return fmt.Errorf("%q could not be moved: %w", st.From, err)
	}
	inner, isPathError := errors.AsType[*fs.PathError](err)
	if isPathError && (strings.Contains(inner.Path, tempPrefix) || inner.Path == st.Path) {
		err = inner.Err
	}
	return fmt.Errorf("%q could not be changed: %w", st.Path, err)
}
