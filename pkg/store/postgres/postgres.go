// Package postgres is a store.Store in PostgreSQL, which the bridges of many machines can share.
//
// Start at Open. Each store is a schema. Its writers take turns by a lock on one row, as SQLite's do by a lock on the
// file, so the same logic gives the same results on both. dialect.go translates the queries.
package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const (
	// answerTimeout is how long a server has to accept a connection, or to begin a transaction.
	answerTimeout = 4 * time.Second
	// lockWait is how long a write waits for other writers.
	lockWait = 30 * time.Second
)

// A Schema says which store to use, and what is in it.
type Schema struct {
	// Name is in lower case, and may have only letters, digits and _.
	Name string
	// IsPersonal gives each person a store of their own, which other roles cannot read.
	IsPersonal bool
	// Migrations lead from each version to the next. A released one never changes.
	Migrations []string
}

// A Store is one schema on a server.
type Store struct {
	address string
	person  string
	schema  Schema
	// writer tells this Store's commits from those of all others.
	writer string

	// turn is a mutex whose wait can be cancelled. It guards the fields below.
	turn    chan struct{}
	conn    *conn
	session store.Session
	// writes counts the commits that were attempted, and inDoubt is the number of one whose answer was lost, or zero.
	writes, inDoubt int64
}

// Open returns a store on the server at STORE_URL.
func Open(settings policy.Settings, schema Schema) *Store {
	machine, _ := os.Hostname()
	s := &Store{
		address: settings.StoreURL, person: settings.PersonsName(), schema: schema,
		writer: rand.Text(), turn: make(chan struct{}, 1),
	}
	s.session.Author = s.person + "@" + cmp.Or(machine, "unknown")
	return s
}

// MayExist is true, since only the server knows.
func (s *Store) MayExist() bool { return true }

// Close closes the connection.
func (s *Store) Close() {
	s.turn <- struct{}{}
	defer s.endTurn()
	s.disconnect()
}

func (s *Store) endTurn() { <-s.turn }

func (s *Store) disconnect() {
	if s.conn != nil {
		s.conn.close()
	}
	s.conn = nil
	s.session.Reset()
}

// use calls do with the turn, in a transaction that start has begun. It rolls back whatever do has not committed.
func (s *Store) use(ctx context.Context, start string, do func() error) error {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer s.endTurn()
	defer s.rollBack() // This also runs after a panic.
	if err := s.begin(ctx, start); err != nil {
		return err
	}
	return do()
}

// These begin a transaction, and give the store's version.
const (
	beginRead  = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT version FROM store"
	beginWrite = "BEGIN; SELECT version FROM store FOR UPDATE"
)

// begin connects if need be, and starts a transaction. It tries again while another writer holds the lock, and once if
// a connection turns out to have been lost while it was idle.
func (s *Store) begin(ctx context.Context, start string) (err error) {
	for deadline := time.Now().Add(lockWait); ; {
		isNew := s.conn == nil
		if isNew {
			if s.conn, err = s.connect(ctx); err != nil {
				return err
			}
		}
		version, err := s.conn.begin(ctx, start)
		if err == nil {
			return s.checkVersion(version)
		}
		isSilent := errors.Is(err, context.DeadlineExceeded)
		s.rollBack()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case codeOf(err) == codeLockTimeout && time.Now().After(deadline):
			return fmt.Errorf("nothing was done, because another writer has held the store for %v", lockWait)
		case codeOf(err) == codeLockTimeout:
		case isNew || isSilent:
			return s.explain(err)
		default:
			s.disconnect()
		}
	}
}

// rollBack ends the open transaction, if there is one, and drops a connection that is of no more use.
func (s *Store) rollBack() {
	if s.conn != nil && s.conn.rollBack() != nil {
		s.disconnect()
	}
}

// Read runs do on a snapshot.
func (s *Store) Read(ctx context.Context, do func(*store.Tx) error) error {
	return s.use(ctx, beginRead, func() error { return s.run(ctx, do) })
}

// run calls do in the open transaction.
func (s *Store) run(ctx context.Context, do func(*store.Tx) error) error {
	err := s.session.Run(ctx, s.conn, do)
	if s.conn.failure != nil && ctx.Err() == nil {
		return s.explain(s.conn.failure)
	}
	return err
}

// Upkeep is Write for what does no harm if it is done twice.
func (s *Store) Upkeep(ctx context.Context, do func(*store.Tx) error) error {
	return s.use(ctx, beginWrite, func() error {
		if err := s.run(ctx, do); err != nil {
			return err
		}
		return s.explain(s.conn.commit())
	})
}

// These are the errors of a write whose answer was lost. Their first words are documented.
var (
	errInDoubt = errors.New("it is not known whether this change was kept, because the server went away as it " +
		"answered. Make the same call again: that will say if it was, and will not make it twice")
	errKeptAfterAll = errors.New("the earlier change was kept, although its answer was lost, so nothing was done " +
		"now. If this call repeats that one, do not make it again, and look up what it made; if not, make it again")
)

// Write runs do while no other process writes. With its changes it stores its own number, by which it can learn later
// whether a commit that got no answer was kept.
func (s *Store) Write(ctx context.Context, do func(*store.Tx) error) error {
	const note = `INSERT INTO writers VALUES (?, ?, now())
		ON CONFLICT (writer) DO UPDATE SET last_write = excluded.last_write, seen = excluded.seen`
	return s.use(ctx, beginWrite, func() error {
		if s.inDoubt != 0 {
			if wasKept, err := s.settleDoubt(ctx); err != nil || wasKept {
				return cmp.Or(err, errKeptAfterAll)
			}
		}
		s.writes++
		err := s.run(ctx, func(tx *store.Tx) error {
			tx.Exec(note, s.writer, s.writes)
			return do(tx)
		})
		if err != nil {
			return err
		}
		if err := s.conn.commit(); err == nil || isRefusal(err) {
			return s.explain(err)
		}
		s.inDoubt = s.writes
		return s.askAgain(ctx)
	})
}

// askAgain tries for a short time to learn whether the commit in doubt was kept, and returns nil if it was.
func (s *Store) askAgain(ctx context.Context) error {
	const pause = 100 * time.Millisecond
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTimeout)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(pause) {
		s.disconnect()
		if s.begin(ctx, beginWrite) != nil {
			continue
		}
		switch wasKept, err := s.settleDoubt(ctx); {
		case err == nil && wasKept:
			return nil
		case err == nil:
			return errors.New("nothing was done, because the connection to the server was lost; make the call again")
		}
	}
	return errInDoubt
}

// settleDoubt reports whether the commit in doubt was kept. The caller holds the writers' lock, so that commit is over.
func (s *Store) settleDoubt(ctx context.Context) (wasKept bool, err error) {
	err = s.run(ctx, func(tx *store.Tx) error {
		wasKept = tx.Int("SELECT last_write FROM writers WHERE writer = ?", s.writer) == s.inDoubt
		return nil
	})
	if err == nil {
		s.inDoubt = 0
	}
	return wasKept, err
}
