package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/recording"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// undoGroup takes back the members of a group, newest first, and records their undos as a group. What can be checked is
// checked before any file is touched. If a member fails all the same, those that were undone before it are redone.
func (s *Store) undoGroup(ctx context.Context, j *journal, u *Undone, how undoOptions) (int64, error) {
	members, err := s.membersToUndo(u.Entry, how.part)
	if err == nil {
		how.repositories = s.repositoriesMadeBy(members, how.part)
		err = s.checkMembers(ctx, u.Entry, members, how)
	}
	if err != nil {
		return 0, fmt.Errorf("no part of change %s was undone: %w", u.ID, err)
	}
	start := j.last.ID
	remarks, err := s.undoEach(ctx, j, members, how)
	ctx = context.WithoutCancel(ctx) // Whatever has been changed by now must be recorded, or put back.
	undos, readErr := changesAfter(s.policy.Home, start)
	switch {
	case readErr != nil:
		return 0, errors.Join(err, readErr)
	case err != nil:
		return 0, s.redoAfterFailure(ctx, j, u.Entry, undos, err)
	case undos == nil:
		return 0, fmt.Errorf("%w%s", nothingLeftError(u.Entry, how.part), remarks)
	}
	base := change{Tool: undoTool, Job: s.job}
	base.takesBack(u.effective().id, how.part)
	outcome, err := s.commitGroup(ctx, j, base, undos)
	if err != nil {
		return 0, fmt.Errorf("change %s was undone, but only its parts could be recorded: %w", u.ID, err)
	}
	audit.Note(ctx, "change", outcome.Record)
	u.Remarks = remarks
	return outcome.ID, nil
}

// membersToUndo returns, in the order of their undos, the members of a group that are in effect and touch part. It
// fails if one of them may not be undone.
func (s *Store) membersToUndo(group Entry, part string) ([]Entry, error) {
	members, err := s.membersOf(group)
	members = slices.DeleteFunc(members, func(e Entry) bool {
		return e.UndoneBy != "" || (part != "" && !e.Touches(part))
	})
	for _, member := range members {
		if err := s.checkUndoable(member); err != nil {
			return nil, err
		}
	}
	sortForUndo(members)
	return members, err
}

// repositoriesMadeBy returns the .git folders, at or below part, that some changes made and that their undos remove.
func (s *Store) repositoriesMadeBy(members []Entry, part string) (folders []string) {
	for _, member := range members {
		if command := member.effective().change.Command; command != nil {
			files, _ := s.files(command) // The member's own undo reports a damaged list.
			folders = append(folders, recording.AddedRepositories(files)...)
		}
	}
	return slices.DeleteFunc(folders, func(folder string) bool { return part != "" && !policy.Within(part, folder) })
}

// checkMembers returns what would stop the undo of a group's members, as far as the files show that now. A path that
// several of them touch can be checked only for the newest. All that needs the person's approval is one request.
func (s *Store) checkMembers(ctx context.Context, group Entry, members []Entry, how undoOptions) error {
	var later Entry // Its paths are those of the members that have been checked.
	needed := needsApprovalError{changeID: group.ID}
	problems := []error{s.checkInferred(group, members, how)}
	for _, member := range members {
		problems = append(problems, s.checkMember(ctx, member, later, how))
		later.Paths = append(later.Paths, member.Paths...)
	}
	for _, err := range problems {
		if one, needsApproval := errors.AsType[*needsApprovalError](err); needsApproval {
			needed.concerns = append(needed.concerns, one.concerns...)
		} else if err != nil {
			return err
		}
	}
	if needed.concerns == nil {
		return nil
	}
	return &needed
}

// checkInferred has the person agree to the undo of the members that were found by comparing. A job runs while the
// person works, so those may hold files that the person saved.
func (s *Store) checkInferred(group Entry, members []Entry, how undoOptions) error {
	var files []recording.File
	for _, member := range members {
		if command := member.effective().change.Command; command != nil && command.IsInferred {
			own, err := s.files(command)
			if err != nil {
				return err
			}
			files = append(files, own...)
		}
	}
	files = slices.DeleteFunc(files, func(f recording.File) bool { return how.part != "" && !f.IsWithin(how.part) })
	if len(files) == 0 {
		return nil
	}
	var lines []string
	for _, path := range coveringPaths(files, group.Folders()) {
		lines = append(lines, reply.OneLine(path))
	}
	const reason = "These paths changed while the job's commands ran. If you changed one of them then, " +
		"that is taken back too."
	return how.needs(group, reason, strings.Join(lines, "\n"))
}

// checkMember returns what would stop the undo of one change, apart from the paths that later touches.
func (s *Store) checkMember(ctx context.Context, member, later Entry, how undoOptions) error {
	if member.effective().change.Command == nil {
		return s.Preview(ctx, func(tx *Tx) error { return tx.checkSteps(member, later, how.part) })
	}
	_, err := s.planReversal(ctx, member, how)
	if changed, hasChanged := errors.AsType[*recording.ChangedSinceError](err); hasChanged {
		if changed.Paths = slices.DeleteFunc(changed.Paths, later.Touches); len(changed.Paths) == 0 {
			return nil
		}
	}
	return err
}

// checkSteps plans the opposite of those steps of a change that do not depend on the paths that later touches.
func (tx *Tx) checkSteps(e, later Entry, part string) error {
	effective := e.effective()
	later.Paths = slices.Clip(later.Paths)
	for i, st := range effective.stepsToInvert(part) {
		if slices.ContainsFunc(st.paths(), later.Touches) {
			later.Paths = append(later.Paths, st.paths()...)
		} else if err := tx.invertStepOf(effective, i); err != nil {
			return err
		}
	}
	return nil
}

// undoEach undoes changes in turn until one fails, and returns their remarks. It passes over a change of which nothing
// can be taken back, as the undo of a single change passes over such files.
func (s *Store) undoEach(
	ctx context.Context, j *journal, changes []Entry, how undoOptions,
) (remarks string, err error) {
	for _, e := range changes {
		undone := Undone{Entry: e}
		_, err := s.undo(ctx, j, &undone, how)
		if stays, allStays := errors.AsType[*allStaysError](err); allStays {
			undone.Remarks = stays.remark
		} else if err != nil && !errors.Is(err, ErrNothingLeft) {
			return remarks, err
		}
		if !strings.Contains(remarks, undone.Remarks) {
			remarks += undone.Remarks
		}
	}
	return remarks, nil
}

// redoAfterFailure takes back the undos that were made before a group's undo failed, and returns the caller's error.
func (s *Store) redoAfterFailure(ctx context.Context, j *journal, group Entry, undos []Entry, cause error) error {
	_, err := s.undoEach(ctx, j, undos, undoOptions{isRollBack: true})
	if undos != nil {
		audit.Note(ctx, "change", map[string]any{"rolledBack": []int64{undos[len(undos)-1].id, j.last.ID}})
	}
	if err != nil {
		// The cause is not wrapped, so that the undo is not tried again as if nothing had happened.
		return fmt.Errorf("change %s was undone only in part: %s; and that part could not be brought back: %w; "+
			"once that is mended, undo it again", group.ID, cause.Error(), err)
	}
	return fmt.Errorf("no part of change %s was undone: %w", group.ID, cause)
}
