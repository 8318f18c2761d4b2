package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// A Store is the undo store in DRAWBRIDGE_HOME, as one policy may use it. It is
// safe for concurrent use, also with other processes.
type Store struct {
	dir    string
	policy *policy.Policy
	audit  *audit.Log
	lock   *statefile.Lock

	// noExchange has as keys the devices on which two files cannot be swapped.
	noExchange sync.Map
	// lastID is the highest id that this Store has seen, and lostUpTo what that was when it found the store deleted.
	// The lock guards both.
	lastID, lostUpTo int64

	now func() time.Time
	// reached is called at each point between two writes to the disk. Tests die there.
	reached func(point string)
}

// Open gives the store. Nothing is created before the first change.
func Open(p *policy.Policy, log *audit.Log) *Store {
	dir := policy.RealPath(Dir(p.Home))
	return &Store{
		dir: dir, policy: p, audit: log, lock: statefile.NewLock(filepath.Join(dir, "lock")),
		now: time.Now, reached: func(string) {},
	}
}

// Dir is where the store is kept under DRAWBRIDGE_HOME.
func Dir(home string) string { return filepath.Join(home, "undo") }

// errRaced reports that another program wrote to a file between our read and our write.
var errRaced = errors.New("another program keeps changing it")

// Do makes the change that plan lays out on a Tx, whole or not at all, and gives
// its id, or 0 if plan found nothing to do. No other change comes between what
// plan reads and what is written. If another program's does, plan runs again.
func (s *Store) Do(ctx context.Context, tool string, plan func(*Tx) error) (id int64, err error) {
	err = s.locked(ctx, func(j *journal) error {
		id, err = s.attempts(ctx, j, tool, plan)
		return err
	})
	return id, err
}

func (s *Store) attempts(ctx context.Context, j *journal, tool string, plan func(*Tx) error) (id int64, err error) {
	const maxAttempts = 5
	for range maxAttempts {
		id, err = s.attempt(ctx, j, tool, plan)
		if !isWorthRetrying(err) {
			break
		}
	}
	return id, err
}

// isWorthRetrying is true of the errors with which a step stops before it has changed anything, and which a new
// plan may not meet.
func isWorthRetrying(err error) bool {
	return errors.Is(err, errRaced) || errors.Is(err, errNoExchange)
}

func (s *Store) attempt(ctx context.Context, j *journal, tool string, plan func(*Tx) error) (int64, error) {
	tx := s.newTx(ctx, tool)
	defer tx.close()
	if err := plan(tx); err != nil || len(tx.change.Steps) == 0 {
		return 0, err
	}
	return s.commit(ctx, j, tx)
}

func (s *Store) locked(ctx context.Context, do func(*journal) error) error {
	if err := s.lock.Acquire(ctx); err != nil {
		return unusable(err)
	}
	defer s.lock.Release()
	j, err := openJournal(s.dir)
	defer j.close()
	if err == nil && s.lock.Check() != nil {
		err = fs.ErrNotExist // The journal is in a new folder, which this lock does not guard.
	}
	if err == nil && j.pending() {
		err = s.recoverPending(j)
	}
	if err != nil {
		return unusable(err)
	}
	if j.last.ID < s.lastID {
		// A client still holds the ids of the deleted changes, and must not undo another change by one of them.
		j.last.ID, s.lostUpTo = s.lastID, s.lastID
	}
	err = do(j)
	s.lastID = j.last.ID
	return err
}

// errStoreDeleted reports that the store, or the state folder around it, was deleted during a change.
var errStoreDeleted = errors.New("the undo store was deleted during the change, " +
	"which could then not have been undone; try again")

func unusable(err error) error {
	if _, refused := errors.AsType[*policy.Refusal](err); refused {
		return err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; nothing was changed", errStoreDeleted)
	}
	return fmt.Errorf("nothing was changed, because the undo store could not record it: %w", err)
}

func (s *Store) commit(ctx context.Context, j *journal, tx *Tx) (int64, error) {
	c := &tx.change
	used, err := s.makeRoom(ctx, j, tx)
	if err != nil {
		return 0, unusable(err)
	}
	if err := ctx.Err(); err != nil {
		return 0, fmt.Errorf("nothing was changed: %w", err)
	}
	id := j.last.ID + 1
	blobs := assignSlots(j, id, c)
	if err := j.append(record{ID: id, Time: s.now().UTC(), Used: used + tx.cost, Change: c}); err != nil {
		return 0, unusable(err)
	}
	s.reached("recorded")

	// New content goes to temporary files while the record goes to the disk.
	recorded := make(chan error, 1)
	go func() { recorded <- errors.Join(s.saveBlobs(j, blobs), j.sync()) }()
	failed, err := s.each(c.Steps, "staged", func(st *step) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return s.stage(st)
	})
	if err := <-recorded; err != nil {
		return 0, s.abort(j, nil, fmt.Errorf("the undo store could not record the change: %w", err))
	}
	if err != nil {
		return 0, s.abort(j, nil, stepError(c.Steps[failed], err))
	}
	if err := s.applyAll(ctx, j, c); err != nil {
		return 0, err
	}
	_ = j.end(endDone, s.arrivals(c)...) // The change has landed, and recovery would find that too.
	audit.Note(ctx, "change", auditRecord(id, c))
	return id, nil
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
	failed, err := s.each(c.Steps, "applied", func(st *step) error { return s.apply(ctx, st) })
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
		return incomplete(j, cause, cmp.Or(s.rollBack(c, begun), errors.New("that edit stays")))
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

func (s *Store) each(steps []*step, point string, do func(*step) error) (failed int, err error) {
	for i, st := range steps {
		if err := do(st); err != nil {
			return i, err
		}
		s.reached(point)
	}
	return 0, nil
}

// abort takes back the steps that were begun.
func (s *Store) abort(j *journal, begun []*step, cause error) error {
	if j.isDeleted() { // That is why a file was missing, whichever one the error names.
		cause = errStoreDeleted
	}
	if err := s.rollBack(j.last.Change, begun); err != nil {
		return incomplete(j, cause, err)
	}
	_ = j.end(endAborted)
	return fmt.Errorf("%w; nothing was changed", cause)
}

// incomplete ends a change whose rollback failed. Its error wraps nothing, so that the change is not tried again.
func incomplete(j *journal, cause, rollBackErr error) error {
	id := j.last.ID
	_ = j.end(endIncomplete) // If this fails, recovery tries again.
	return fmt.Errorf("%s; and the part already done could not all be taken back: %s; "+
		"undo_change with changeId %d tries again", cause.Error(), rollBackErr.Error(), id)
}

// stepError names the person's path, not a temporary one.
func stepError(st *step, err error) error {
	if _, isBusy := errors.AsType[*fstree.BusyError](err); isBusy && st.Op == opMove {
		return fmt.Errorf("%q could not be moved: %w", st.From, err)
	}
	if inner, isPath := errors.AsType[*fs.PathError](
		err,
	); isPath &&
		(strings.Contains(inner.Path, tempPrefix) || inner.Path == st.Path) {
		err = inner.Err
	}
	return fmt.Errorf("%q could not be changed: %w", st.Path, err)
}

// assignSlots gives a place in the store to all that the change keeps, and returns the blobs that need a file.
func assignSlots(j *journal, id int64, c *change) (large []*blob) {
	const inlineLimit = 64 << 10 // a file of its own costs two more syncs
	for i, st := range c.Steps {
		if st.Op == opRemove {
			st.Slot = j.slot(id, i, "removed")
		}
		for kind, b := range map[string]*blob{"old": st.Old, "new": st.New} {
			switch {
			case b == nil:
			case len(b.data) <= inlineLimit:
				b.Inline = b.data
			default:
				b.Slot, large = j.slot(id, i, kind), append(large, b)
			}
		}
	}
	return large
}

func (s *Store) slotPath(slot string) string { return filepath.Join(s.dir, filepath.FromSlash(slot)) }

func (s *Store) saveBlobs(j *journal, blobs []*blob) error {
	for _, b := range blobs {
		file, err := os.OpenFile(s.slotPath(b.Slot), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, statefile.FileMode)
		if err != nil {
			return err
		}
		if err := statefile.Fill(file, b.data); err != nil {
			return err
		}
	}
	if len(blobs) == 0 {
		return nil
	}
	return statefile.SyncFolder(j.newest().path)
}

func (s *Store) loadBlob(b *blob) ([]byte, error) {
	switch {
	case b == nil:
		return nil, nil
	case b.Slot == "":
		return b.Inline, nil
	}
	return os.ReadFile(s.slotPath(b.Slot))
}

type auditedStep struct {
	Op     op     `json:"op"`
	Path   string `json:"path"`
	From   string `json:"from,omitempty"`
	Bytes  int64  `json:"bytes,omitzero"`
	SHA256 string `json:"sha256,omitempty"`
}

func auditRecord(id int64, c *change) map[string]any {
	files := make([]auditedStep, len(c.Steps))
	for i, st := range c.Steps {
		files[i] = auditedStep{Op: st.Op, Path: redact.String(st.Path), Bytes: st.Size, SHA256: st.After}
		if paths := st.paths(); len(paths) > 1 {
			files[i].From = redact.String(paths[0])
		}
	}
	return map[string]any{"id": id, "files": files}
}
