package undo

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// stepsToInvert returns the steps of a change with their indexes, last first. With part, it takes only those at or
// below that path. It passes over the parts that are undone already.
func (e Entry) stepsToInvert(part string) iter.Seq2[int, *step] {
	isAt := func(st *step, folder string) bool {
		return slices.ContainsFunc(st.paths(), func(path string) bool { return policy.Within(folder, path) })
	}
	return func(yield func(int, *step) bool) {
		for i, st := range slices.Backward(e.change.Steps) {
			isUndone := slices.ContainsFunc(e.undoneParts, func(undone string) bool { return isAt(st, undone) })
			if !isUndone && (part == "" || isAt(st, part)) && !yield(i, st) {
				return
			}
		}
	}
}

// invert plans the opposite of each step of a change that is to be taken back.
func (tx *Tx) invert(e Entry, how undoOptions) error {
	effective := e.effective()
	tx.change.takesBack(effective.id, how.part)
	hasSteps := false
	for i := range effective.stepsToInvert(how.part) {
		hasSteps = true
		if err := tx.invertStepOf(effective, i); err != nil {
			return fmt.Errorf("change %s was not undone: %w", e.ID, err)
		}
	}
	if !hasSteps {
		return nothingLeftError(e, how.part)
	}
	if len(tx.change.Steps) == 0 {
		return &allStaysError{
			message: fmt.Sprintf("change %s was not undone: %q has changed since", e.ID, e.Paths[0]),
			remark:  "\n[left as it is, because it has changed since: " + someNames(e.Paths) + "]",
		}
	}
	// A full store must not prevent an undo. A redo that keeps more is held to the limit, or the two in turn would
	// grow the store without bound.
	isRedo := e.Undoes != "" && !how.isRollBack
	keepsMore := func(st *step) bool { return st.Op == opRemove || st.Op == opRewrite }
	tx.mayOverfill = !isRedo || !slices.ContainsFunc(tx.change.Steps, keepsMore)
	return nil
}

// invertStepOf plans the opposite of the step of a change at an index.
func (tx *Tx) invertStepOf(e *Entry, index int) error {
	if err := tx.ctx.Err(); err != nil {
		return err
	}
	st := e.change.Steps[index]
	err := tx.invertStep(st, tx.store.arrivalOf(tx.ctx, e, index))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%q has been moved or removed since", st.Path)
	}
	return err
}

// invertStep plans the opposite of one step. arrived is what the journal says of the thing that the step moved.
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
	if err := tx.checkUnchanged(st); err != nil {
		return err
	}
	switch st.Op {
	case opMove:
		back := &step{Op: opMove, From: st.Path, Path: st.From, rejoin: arrived.SplitLinks}
		return tx.planRelocation(back, back.From, back.From, back.Path)
	case opRespell:
		return tx.Respell(st.Path, st.From)
	default:
		return tx.Remove(st.Path)
	}
}

// invertRewrite plans to give a file the content that it had before a rewrite.
func (tx *Tx) invertRewrite(st *step) error {
	file, err := tx.openAsLeft(st)
	if err != nil {
		return err
	}
	before, err := tx.store.contentBefore(st, file.Data)
	if err != nil {
		// The error is not wrapped, since invert would take a missing file of the store for one of the person's.
		return errors.New(err.Error())
	}
	return tx.rewrite(file, before)
}

// removeIfEmpty plans to remove a folder, unless it holds something that the steps so far do not take away.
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

// checkUnchanged returns an error if what a step put at its path is no longer as the step left it.
func (tx *Tx) checkUnchanged(st *step) error {
	if st.Print == "" { // The step made a file that is too large for a fingerprint.
		_, err := tx.openAsLeft(st)
		return err
	}
	now, err := fstree.Fingerprint(tx.ctx, st.Path)
	if err == nil && now != st.Print {
		return changedSinceError(st.Path)
	}
	return err
}

// openAsLeft reads the file that a step wrote, and fails if its content has changed since.
func (tx *Tx) openAsLeft(st *step) (*File, error) {
	file, err := tx.open(st.Path, func(size int64) error {
		if size != st.Size {
			return changedSinceError(st.Path)
		}
		return nil
	})
	if err == nil && audit.DigestOf(file.Data).SHA256 != st.After {
		return nil, changedSinceError(st.Path)
	}
	return file, err
}

// changedSinceError returns the error for a path that is no longer as the change to be undone left it.
func changedSinceError(path string) error {
	return fmt.Errorf("%q has changed since; undo the later changes to it first, or edit it", path)
}
