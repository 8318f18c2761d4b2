package undo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/snapshot"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// A Store is the undo store in DRAWBRIDGE_HOME, as one policy may use it. It is
// safe for concurrent use, also with other processes.
type Store struct {
	dir    string
	policy *policy.Policy
	audit  *audit.Log
	lock   *statefile.Lock
	// job is the id of the relayed job for which this process works, if any.
	job string
	// snapshots returns the cache of the snapshots that are taken around commands.
	snapshots func() *snapshot.Cache

	// noExchange has as keys the devices on which two files cannot be swapped.
	noExchange sync.Map
	// lastID is the highest id that this Store has seen, and lostUpTo what that was when it found the store deleted.
	// The lock guards both.
	lastID, lostUpTo int64

	now func() time.Time
	// reached is called at each point between two writes to the disk. Tests die there.
	reached func(point string)
}

// Open returns the store in the policy's state folder. Nothing is created before the first change.
func Open(p *policy.Policy, log *audit.Log) *Store {
	dir := policy.RealPath(Dir(p.Home))
	return &Store{
		dir:    dir,
		policy: p,
		audit:  log,
		lock:   statefile.NewLock(filepath.Join(dir, "lock")),
		job:    os.Getenv(JobVariable),
		now:    time.Now,
		snapshots: sync.OnceValue(func() *snapshot.Cache {
			return snapshot.Open(filepath.Join(filepath.Dir(dir), "snapshots"), p, p.UndoMaxSize)
		}),
		reached: func(string) {},
	}
}

// Dir returns the folder of the store under DRAWBRIDGE_HOME.
func Dir(home string) string { return filepath.Join(home, "undo") }

// errRaced reports that another program wrote to a file after a change had read it, and before the change wrote it.
var errRaced = errors.New("another program keeps changing it")

// Do makes the change that plan lays out on a Tx, whole or not at all, and returns its id, or 0 if plan found nothing
// to do. No other change comes between what plan reads and what is written. If another program's does, plan runs again.
func (s *Store) Do(ctx context.Context, tool string, plan func(*Tx) error) (id int64, err error) {
	err = s.withJournal(ctx, func(j *journal) error {
		id, err = s.attemptRepeatedly(ctx, j, tool, plan)
		return err
	})
	return id, err
}

// attemptRepeatedly plans and commits a change, and starts again a few times if another program gets in the way.
func (s *Store) attemptRepeatedly(ctx context.Context, j *journal, tool string, plan func(*Tx) error) (int64, error) {
	const maxAttempts = 5
	for attempts := 1; ; attempts++ {
		id, err := s.attempt(ctx, j, tool, plan)
		if !isWorthRetrying(err) || attempts == maxAttempts {
			return id, err
		}
	}
}

// isWorthRetrying reports whether a step stopped before it had changed anything, for a reason that a new plan may not
// meet.
func isWorthRetrying(err error) bool {
	return errors.Is(err, errRaced) || errors.Is(err, errNoExchange)
}

// attempt plans a change once and commits it. It returns the id 0 if the plan has no steps.
func (s *Store) attempt(ctx context.Context, j *journal, tool string, plan func(*Tx) error) (int64, error) {
	tx := s.newTx(ctx, tool)
	defer tx.close()
	if err := plan(tx); err != nil || len(tx.change.Steps) == 0 {
		return 0, err
	}
	return s.commit(ctx, j, tx)
}

// withJournal takes the store's lock, recovers any change that was left pending, and calls do with the journal.
func (s *Store) withJournal(ctx context.Context, do func(*journal) error) error {
	if err := s.lock.Acquire(ctx); err != nil {
		return storeError(err)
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
		return storeError(err)
	}
	if j.last.ID < s.lastID {
		// A client still holds the ids of the deleted changes, and must not undo another change by one of them.
		j.last.ID = s.lastID
		s.lostUpTo = s.lastID
	}
	s.recoverCommands(ctx, j)
	err = do(j)
	s.lastID = j.last.ID
	return err
}

// errStoreDeleted reports that the store, or the state folder around it, was deleted during a change.
var errStoreDeleted = errors.New("the undo store was deleted during the change, " +
	"which could then not have been undone; try again")

// storeError explains an error of the store itself, which came before anything was changed.
func storeError(err error) error {
	if _, refused := errors.AsType[*policy.Refusal](err); refused {
		return err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; nothing was changed", errStoreDeleted)
	}
	return fmt.Errorf("nothing was changed, because the undo store could not record it: %w", err)
}
