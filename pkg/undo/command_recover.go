package undo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/recording"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// workspaces returns the folders of the commands that run, and of those whose process was killed.
func (s *Store) workspaces() (paths []string) {
	entries, _ := os.ReadDir(filepath.Join(s.dir, runningFolder)) // The folder is absent until the first command.
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(s.dir, runningFolder, entry.Name()))
		}
	}
	return paths
}

// adopt returns the workspace at a path with its lock held, or nil if a living process has it.
func (s *Store) adopt(path string) *workspace {
	lock := workspaceLock(path)
	if isFree, _ := lock.TryLock(); !isFree {
		return nil
	}
	return &workspace{store: s, path: path, lock: lock, isBoundless: true}
}

// hasAbandoned reports whether a killed process has left a command's change unfinished.
func (s *Store) hasAbandoned() bool { return slices.ContainsFunc(s.workspaces(), s.isAbandoned) }

// isAbandoned reports whether no living process has the workspace at a path.
func (s *Store) isAbandoned(path string) bool {
	w := s.adopt(path)
	if w != nil {
		w.release(false)
	}
	return w != nil
}

// recoverCommands makes changes of what killed processes' commands had done, and puts each on the audit chain. One that
// fails stays for the next time, and holds up no other change.
func (s *Store) recoverCommands(ctx context.Context, j *journal) {
	for _, path := range s.workspaces() {
		if w := s.adopt(path); w != nil {
			outcome, err := s.recoverCommand(context.WithoutCancel(ctx), j, w)
			data := map[string]any{"outcome": endDone, "change": outcome.Record}
			if err != nil {
				data = map[string]any{"outcome": endIncomplete, "error": redact.String(err.Error())}
			}
			if err != nil || outcome.ID != 0 {
				_, _ = s.audit.Append(
					audit.KindRecovery,
					w.Tool,
					data,
				) // If that fails, the log refuses the next change.
			}
			w.release(false)
		}
	}
}

// recoverCommand finishes the Command of one abandoned workspace.
func (s *Store) recoverCommand(ctx context.Context, j *journal, w *workspace) (Outcome, error) {
	data, err := os.ReadFile(filepath.Join(w.path, aboutName))
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(data) == 0) { // The process was killed before it had begun.
		w.release(true)
		return Outcome{}, nil
	}
	if err := errors.Join(err, json.Unmarshal(data, &w.about)); err != nil || w.Version > formatVersion {
		return Outcome{}, err
	}
	c := &Command{store: s, workspace: w, isInferred: true}
	if c.Recording, err = recording.Resume(w, w.Roots); err != nil {
		return Outcome{}, err
	}
	for _, pinned := range pinnedSnapshots(w.path) {
		if taken, err := s.snapshots().Reopen(pinned); err == nil { // Otherwise the command had not started.
			c.snapshots = append(c.snapshots, taken)
		}
	}
	w.reserved = statefile.Size(w.path)
	return c.finish(ctx, false, func(result recording.Result) (Outcome, error) {
		return c.commit(ctx, j, result, change{})
	})
}
