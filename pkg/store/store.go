// Package store keeps a bridge's data in SQLite, for several processes at once.
//
// Open returns a DB, whose Read and Write run transactions. Tx.Index and Tx.Search are full-text search.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"modernc.org/sqlite"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

const (
	// A commit survives the death of its process at once, and a power cut after this long.
	syncDelay = time.Second
	// lockWait is how long a transaction waits for other programs.
	lockWait = 30 * time.Second

	// SQLite's result codes.
	busy, corrupt, lockProtocol, notADatabase = 5, 11, 15, 26

	beginRead, beginWrite = "BEGIN", "BEGIN IMMEDIATE"
)

// A DB is safe for concurrent use. It touches no file until its first transaction.
type DB struct {
	// path is empty for a store in memory.
	path string
	// migrations lead from each version to the next. A released one never changes.
	migrations []string

	// turn is a mutex whose wait can be cancelled. It guards the fields below.
	turn       chan struct{}
	pool       *sql.DB
	conn       *sql.Conn
	opened     files
	checked    time.Time // when opened was last found at the path
	locks      lockProbe
	statements map[string]*sql.Stmt
	damage     error
	syncTimer  *time.Timer
	syncFailed bool
}

// Open returns the store at a path. Its version is the number of migrations.
func Open(path string, migrations ...string) *DB {
	db := InMemory(migrations...)
	db.path = path
	return db
}

// InMemory returns a store that lasts as long as the process.
func InMemory(migrations ...string) *DB {
	return &DB{migrations: migrations, turn: make(chan struct{}, 1)}
}

// Read runs do on a snapshot. It does not wait for writers.
func (db *DB) Read(ctx context.Context, do func(*Tx) error) error {
	return db.use(ctx, recheckAfter, func() error { return db.transact(ctx, beginRead, do) })
}

// Write runs do while no other process writes, and keeps all that it did or nothing.
// It keeps nothing if ctx ends before the commit.
func (db *DB) Write(ctx context.Context, do func(*Tx) error) error {
	return db.use(ctx, 0, func() error {
		if err := db.retrySync(ctx); err != nil {
			return err
		}
		if err := db.transact(ctx, beginWrite, do); err != nil {
			return err
		}
		if db.syncTimer == nil && db.path != "" {
			db.syncTimer = time.AfterFunc(syncDelay, db.sync)
		}
		return db.checkCommit()
	})
}

// use calls do with the turn and a connection. It calls do again while another program is in the way, and gives up
// the turn in between, so that a write which waits holds up no read. A check of the files is good for maxAge.
func (db *DB) use(ctx context.Context, maxAge time.Duration, do func() error) error {
	var holder int
	try := func() (done bool, err error) {
		select {
		case db.turn <- struct{}{}:
		case <-ctx.Done():
			return false, ctx.Err()
		}
		defer db.endTurn()
		if err = db.connect(ctx, maxAge); err == nil {
			err = do()
		}
		if isBusy(err) {
			holder = db.locks.holder()
			return false, nil
		}
		return true, db.explain(err)
	}
	if done, err := try(); done || err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	return withoutOwnDeadline(ctx, statefile.Await(waiting, db.path, try, func() int { return holder }))
}

func (db *DB) endTurn() { <-db.turn }

// withoutOwnDeadline keeps the end of lockWait from passing for the end of the caller's time.
func withoutOwnDeadline(ctx context.Context, err error) error {
	if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
		return errors.New(err.Error())
	}
	return err
}

func (db *DB) transact(ctx context.Context, begin string, do func(*Tx) error) error {
	return db.run(ctx, begin, func(tx *Tx) error {
		// A newer bridge may have upgraded the store. This is also the statement at which a read can be busy.
		if err := db.checkVersion(tx.Int("PRAGMA user_version")); err != nil || tx.Failed() {
			return err
		}
		return do(tx)
	})
}

func (db *DB) run(ctx context.Context, begin string, do func(*Tx) error) (err error) {
	if db.locks.isMarkMoving() {
		return errReaders
	}
	tx := &Tx{db: db, ctx: ctx}
	tx.Exec(begin)
	if tx.err != nil {
		return tx.err
	}
	committed := false
	defer func() {
		if !committed { // This also runs after a panic.
			(&Tx{db: db, ctx: context.WithoutCancel(ctx)}).Exec("ROLLBACK")
		}
	}()
	if err = do(tx); err == nil {
		if tx.indexed {
			tx.mergePending()
		}
		tx.Exec("COMMIT")
	}
	if tx.err != nil {
		return tx.err
	}
	committed = err == nil
	return err
}

var (
	errDamaged = errors.New("it failed its check")
	errReaders = errors.New("another program is reading the store")
)

func codeOf(err error) int {
	if failure, is := errors.AsType[*sqlite.Error](err); is {
		return failure.Code() & 0xFF
	}
	return 0
}

func isBusy(err error) bool {
	return codeOf(err) == busy || codeOf(err) == lockProtocol || errors.Is(err, errReaders)
}

// explain remembers damage, so that nothing more is written to the file.
func (db *DB) explain(err error) error {
	switch code := codeOf(err); {
	case db.damage != nil:
		return db.damage
	case code != 0 && db.conn != nil && !db.opened.areAt(db.path):
		return db.gone()
	case code == corrupt, code == notADatabase, errors.Is(err, errDamaged):
		db.damage = db.damaged(err)
		return db.damage
	}
	return err
}

func (db *DB) damaged(cause error) error {
	return fmt.Errorf("%s is damaged (%w), and was left as it is; the person can put a backup there, "+
		"or move it away to start afresh, and then restart the client", db.path, cause)
}

// Scrub rewrites the store, so that nothing which was deleted stays in its files.
func (db *DB) Scrub(ctx context.Context) error {
	if err := db.use(ctx, 0, func() error { return db.script(ctx, "VACUUM") }); err != nil {
		return err
	}
	if err := db.use(ctx, 0, func() error { return db.emptyLog(ctx) }); err != nil {
		return fmt.Errorf("the store's log may still hold the text; run this again: %w", err)
	}
	return nil
}

// Close puts every commit on disk.
func (db *DB) Close() {
	db.turn <- struct{}{}
	defer db.endTurn()
	// Closing would write the log into a damaged file.
	if db.conn == nil || db.damage != nil || isEmpty(db.path) {
		return
	}
	if db.syncTimer != nil && db.opened.areAt(db.path) {
		_ = db.script(context.Background(), checkpoint) // The commits are in the log all the same.
	}
	db.disconnect()
}
