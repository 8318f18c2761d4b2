package relay

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

const (
	// jobTool is the tool in whose name the undo store has a job's one change.
	jobTool         = "send_to_claude_code"
	maxChangedFiles = 1000
	// maxJobDiff is the most JSON in a result's diff.
	maxJobDiff = 16_000
)

// describeChanges makes one change of all that the job has changed, and returns the result's fields about that.
func (j *runningJob) describeChanges(ctx context.Context, began time.Time) (result mailbox.Result) {
	if j.granted.WritesNothing() {
		return mailbox.Result{Note: "Writing is off (READ_ONLY) on at least one side, so the job could change no file."}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	store := undo.Open(j.granted, j.audit)
	group, err := store.Group(ctx, jobTool, j.message.ID, began)
	if err != nil {
		return mailbox.Result{Note: fmt.Sprintf("What it changed could not be gathered: %v.", err)}
	}
	if group.ID == 0 {
		return result
	}
	audit.Note(ctx, "change", group.Record)
	result.Change = undo.FormatID(group.ID)

	documents := extract.New(j.granted)
	defer documents.Close()
	diff, err := store.Diff(ctx, result.Change, undo.DiffOptions{Limit: maxJobDiff * 3 / 4, TextOf: documents.TextOf})
	if err != nil {
		result.Note = fmt.Sprintf("What it changed cannot be shown: %v.", err)
		return result
	}
	result.Diff = formatDiff(diff, j.folder)
	paths := store.Paths(diff.Entry)
	if len(paths) > maxChangedFiles {
		result.Note = fmt.Sprintf("%d files changed.", len(paths))
		paths = paths[:maxChangedFiles]
	}
	for _, path := range paths {
		result.FilesChanged = append(result.FilesChanged, policy.Portable(path))
	}
	return result
}

// formatDiff returns a job's diff with its secrets masked. Paths in the job's folder are relative to that, so that they
// are the same on both sides.
func formatDiff(diff undo.Diff, folder string) string {
	shown := func(path string) string {
		if relative, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(relative) {
			return filepath.ToSlash(relative)
		}
		return policy.Portable(path)
	}
	var out strings.Builder
	for _, f := range diff.Files {
		f.Path, f.From = shown(f.Path), shown(f.From)
		f.Hunks = redact.String(redact.KeysInDiff(f.Hunks))
		out.WriteString(f.String())
	}
	text := reply.FitJSON(out.String(), maxJobDiff)
	if diff.Omitted > 0 || len(text) < out.Len() {
		text += fmt.Sprintf("\n[cut; `drawbridge changes --diff %s` shows all, on the side that ran the job]",
			diff.Entry.ID)
	}
	return text
}

// isOwnChange reports whether this side's undo store has a job's change under this id. The store of another home gives
// the same ids to other changes.
func (s *Service) isOwnChange(job, change string) bool {
	e, err := undo.Find(s.policy.Home, change, nil)
	return err == nil && e.Job == job
}

// CancelAndUndo stops a job unless it has ended, and then takes back all that it changed, on the side that ran it.
func (s *Service) CancelAndUndo(ctx context.Context, id, reason string) (Trigger, error) {
	state, err := s.stop(ctx, id, reason)
	switch {
	case err != nil:
		return Trigger{}, err
	case !state.Result.Queue.HoldsJobs():
		return Trigger{}, errors.New("that trigger has ended, and is no job, so there is nothing to undo")
	case !state.Status.Ended():
		return Trigger{}, errors.New("the job is still stopping, so nothing was undone; make the same call again")
	}
	t := Trigger{ID: state.ID, Status: state.Status}
	t.Note, err = undoJob(ctx, s.policy, s.audit, state.ID)
	if !errors.Is(err, errNoChanges) {
		return t, err
	}
	result := state.Result
	hasReported := result.Folder != "" // A worker that died has not.
	switch {
	case hasReported && result.Change == "" && len(result.FilesChanged) == 0:
		t.Note = joinNotes("No change of the job is on record.", result.Note)
		return t, nil
	case s.hasWorkerFor(ctx, result.Folder):
		t.Note, err = s.askWorker(ctx, undoAction, map[string]string{"path": result.Folder, "job": state.ID})
		return t, err
	}
	return t, fmt.Errorf("%w; if it ran on another side, the person starts `drawbridge relay work` there", err)
}

var errNoChanges = errors.New("the undo store has no change of that job")

// undoJob takes back all that an ended job has changed on this side, and returns what to tell the model. It gathers
// the changes first if the job's worker died before it could.
func undoJob(ctx context.Context, p *policy.Policy, log *audit.Log, job string) (string, error) {
	store := undo.Open(p, log)
	group, err := store.Group(ctx, jobTool, job, time.Time{})
	if err != nil {
		return "", err
	}
	if group.ID == 0 {
		return "", errNoChanges
	}
	undone, undoID, err := store.Undo(ctx, undo.FormatID(group.ID))
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("The job's changes were taken back. `drawbridge undo %d`, on the side that ran it, "+
		"brings them back.%s", undoID, undone.Remarks), nil
}
