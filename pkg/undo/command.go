package undo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/recording"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/snapshot"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

const (
	// runningFolder, in the store, has a folder and a lock for each command that has begun to change something.
	runningFolder = "running"
	aboutName     = "about.json"
	// commandSlot ends the name that such a folder gets in a segment.
	commandSlot = "command"
)

// A commandRecord is what the journal says of a command's change. It is stored, so a field may be added but never
// altered or dropped.
type commandRecord struct {
	// Line is masked and cut. View is all that the command could read, and so all that the line may hold.
	Line string      `json:"line,omitempty"`
	View policy.View `json:"view"`
	// Slot is the folder with the list of its Files and their earlier content, and Running the name that it had before.
	Slot    string `json:"slot"`
	Running string `json:"running"`
	Files   int    `json:"files"`
	// Paths cover all of its files. Where those are many, folders stand for them.
	Paths   []string `json:"paths"`
	Summary string   `json:"summary"`
	// Had has a digest of each never-writable file that it moved away.
	Had []string `json:"had,omitempty"`
	// IsInferred says that it was found by comparing, so that it may hold what the person changed meanwhile.
	IsInferred bool `json:"inferred,omitzero"`
}

// A Command is the change that a running command is making. It touches no file until the command does, or a snapshot is
// taken. It is not safe for concurrent use.
type Command struct {
	*recording.Recording
	store      *Store
	workspace  *workspace
	snapshots  []*snapshot.Snapshot
	isInferred bool
	had        []string
}

// about says whose a workspace is. It is stored.
type about struct {
	Version int         `json:"v"`
	Tool    string      `json:"tool"`
	Line    string      `json:"line"`
	View    policy.View `json:"view"`
	Roots   []string    `json:"roots"`
	Job     string      `json:"job,omitempty"`
}

// Begin returns the Command for a line that a tool is about to run. The caller must Finish it.
func (s *Store) Begin(tool, line string) *Command {
	w := &workspace{store: s, about: about{Version: formatVersion, Tool: tool, Line: line, Job: s.job}}
	for _, root := range s.policy.Roots() {
		if !root.ReadOnly {
			w.Roots = append(w.Roots, root.Path)
		}
	}
	return &Command{Recording: recording.New(w, w.Roots), store: s, workspace: w}
}

// A workspace is a Command's folder in the store. The process holds its lock until the folder has become a change.
type workspace struct {
	about
	store *Store
	path  string
	lock  *flock.Flock

	// used is the size of the store without this command, once isMeasured is set. reserved is what the command adds.
	used, reserved                       int64
	isMeasured, hasMadeRoom, isBoundless bool
}

// Folder returns the folder, and makes it at the first call.
func (w *workspace) Folder() (string, error) {
	const maxRecordedLine = 300
	if w.path != "" {
		return w.path, nil
	}
	path := filepath.Join(w.store.dir, runningFolder, strings.ToLower(rand.Text()[:12]))
	w.Line = strings.ToValidUTF8(redact.Clip(w.Line, maxRecordedLine), "?")
	w.View = w.store.policy.View()
	data, err := json.Marshal(w.about)
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), statefile.FolderMode)); err != nil {
		return "", err
	}
	lock := workspaceLock(path)
	if err := lock.Lock(); err != nil {
		return "", err
	}
	w.path, w.lock = path, lock
	return path, errors.Join(
		os.Mkdir(path, statefile.FolderMode),
		os.WriteFile(filepath.Join(path, aboutName), data, statefile.FileMode),
	)
}

func workspaceLock(path string) *flock.Flock {
	return flock.New(path+".lock", flock.SetPermissions(statefile.FileMode))
}

// Reserve reports whether the store can take so many more bytes for this command, and counts them if it can.
func (w *workspace) Reserve(bytes int64) bool {
	s := w.store
	if !w.isMeasured {
		j, _ := openJournal(s.dir) // A store that cannot be read refuses the change at its end.
		w.used, w.isMeasured = j.last.Used, true
	}
	hasRoom := func() bool {
		return bytes <= 0 || w.isBoundless || fits(w.used, w.reserved+bytes, s.policy.UndoMaxSize)
	}
	if !hasRoom() && !w.hasMadeRoom {
		const timeout = 10 * time.Second
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		// Room is made for many such files at once, since each time the store is measured.
		wanted := claim{bytes: min(2*(w.reserved+bytes), s.policy.UndoMaxSize)}
		_ = s.withJournal(ctx, func(j *journal) error {
			if used, err := s.makeRoom(ctx, j, wanted); err == nil || used > 0 {
				w.used = max(used-w.reserved, 0) // What the command has kept so far lies in the store too.
			}
			return nil
		})
		w.hasMadeRoom = !hasRoom()
	}
	if !hasRoom() {
		return false
	}
	w.reserved += bytes
	return true
}

// release gives up the lock. With erase, it removes the folder first.
func (w *workspace) release(erase bool) {
	if w.lock == nil {
		return
	}
	if erase {
		_ = fstree.Remove(w.path) // What stays is tried again by the next recovery.
	}
	w.lock.Close()
	if _, err := os.Lstat(w.path); err != nil {
		_ = os.Remove(w.lock.Path())
	}
	w.lock = nil
}

// Abandon ends the Command of a program that could not be started.
func (c *Command) Abandon() { c.workspace.release(true) }

// Finish ends the Command, and makes a change of it if anything differs. goesOn says that the command still runs. If
// the change cannot be recorded now, a later recovery tries again.
func (c *Command) Finish(ctx context.Context, goesOn bool) (Outcome, error) {
	const timeout = 20 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	return c.finish(ctx, goesOn, func(result recording.Result) (outcome Outcome, err error) {
		err = c.store.withJournal(ctx, func(j *journal) (err error) {
			outcome, err = c.commit(ctx, j, result, change{})
			return err
		})
		return outcome, err
	})
}

// finish closes the recording, and has commit put it in the journal if anything differs.
func (c *Command) finish(
	ctx context.Context,
	goesOn bool,
	commit func(recording.Result) (Outcome, error),
) (Outcome, error) {
	c.compareSnapshots(ctx)
	result, err := c.Close(goesOn)
	outcome := outcomeOf(result)
	if err == nil && len(result.Files) > 0 {
		outcome, err = commit(result)
	}
	c.workspace.release(err == nil && len(result.Files) == 0)
	if c.snapshots != nil {
		// Content that is not erased now only takes room until the next time.
		_ = c.store.snapshots().Prune(func() bool { return len(c.store.workspaces()) == 0 })
	}
	return outcome, err
}

// commit makes a change of a closed recording. base says what that takes back, if anything.
func (c *Command) commit(ctx context.Context, j *journal, result recording.Result, base change) (Outcome, error) {
	s, w, outcome := c.store, c.workspace, outcomeOf(result)
	// The files are in the store already, so a full one can no longer refuse them.
	used, err := s.makeRoom(ctx, j, claim{isUndo: base.Undoes+base.PartOf != 0})
	if _, isFull := errors.AsType[*policy.Refusal](err); err != nil && !isFull {
		return outcome, err
	}
	id := j.last.ID + 1
	made := &base
	made.Tool, made.Job = w.Tool, w.Job
	made.Command = &commandRecord{
		Line:       w.Line,
		View:       w.View,
		Slot:       j.slot(id, 0, commandSlot),
		Running:    filepath.Base(w.path),
		Files:      len(result.Files),
		Paths:      coveringPaths(result.Files, w.Roots),
		Summary:    outcome.Summary,
		IsInferred: c.isInferred,
		Had:        c.had,
	}
	made.Roots = slices.DeleteFunc(slices.Clone(w.Roots), func(root string) bool {
		return !slices.ContainsFunc(made.Command.Paths, func(path string) bool { return policy.Within(root, path) })
	})
	cost := w.reserved + stepCost*int64(len(result.Files)+len(made.Command.Paths)+2)
	if err := j.append(record{ID: id, Time: s.now().UTC(), Used: used + cost, Change: made}); err != nil {
		return outcome, err
	}
	s.reached("command recorded")
	if err := s.moveIntoSlot(made.Command); err != nil {
		return outcome, errors.Join(err, j.end(endAborted))
	}
	_ = j.end(endDone) // Recovery would end it too.
	go syncOnce(s.slotPath(made.Command.Slot), result.Unsynced)
	outcome.ID, outcome.Record = id, auditRecord(id, made)
	return outcome, nil
}

// moveIntoSlot moves a command's folder into its segment, without what only a recovery would need.
func (s *Store) moveIntoSlot(c *commandRecord) error {
	slot := s.slotPath(c.Slot)
	if err := ondisk.Rename(filepath.Join(s.dir, runningFolder, filepath.Base(c.Running)), slot); err != nil {
		return err
	}
	recording.RemoveLog(slot)
	for _, pinned := range pinnedSnapshots(slot) {
		_ = os.Remove(pinned)
	}
	return nil
}

// syncOnce puts a command's change on disk: these files in its slot, the folders, and the journal. No reply waits for
// that, since the command's own files are not on disk either.
func syncOnce(slot string, names []string) {
	segment := filepath.Dir(slot)
	for _, name := range append(names, filepath.Join("..", journalName)) {
		file, _, err := nofollow.Open(filepath.Join(slot, name), os.O_WRONLY)
		if err != nil { // Unix also syncs a read-only file, and Windows has none among the copies that it could.
			file, _, err = nofollow.Open(filepath.Join(slot, name), os.O_RDONLY)
		}
		if err == nil {
			_ = errors.Join(file.Sync(), file.Close())
		}
	}
	_ = errors.Join(statefile.SyncFolder(slot), statefile.SyncFolder(segment))
}

// files returns the Files of a command's change.
func (s *Store) files(c *commandRecord) ([]recording.File, error) {
	if !filepath.IsLocal(c.Slot) {
		return nil, fmt.Errorf("its record names %q, which is not in the undo store", c.Slot)
	}
	return recording.ReadFiles(s.slotPath(c.Slot), c.Files)
}
