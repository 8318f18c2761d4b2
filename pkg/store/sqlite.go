package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

const (
	// A commit survives the death of its process at once, and a power cut after this long.
	syncDelay = time.Second
	// lockWait is how long a transaction waits for other programs.
	lockWait = 30 * time.Second

	beginRead  = "BEGIN"
	beginWrite = "BEGIN IMMEDIATE"
)

// A DB is a Store in SQLite.
type DB struct {
	// path is empty for a store in memory.
	path string
	// migrations lead from each version to the next. A released one never changes.
	migrations []string

	// turn is a mutex whose wait can be cancelled. It guards the fields below.
	turn chan struct{}
	pool *sql.DB
	// conn is the one connection that transactions use. It is nil until the first of them.
	conn *sql.Conn
	// opened identifies the files that conn has open, and checked is when they were last found at the path.
	opened  files
	checked time.Time
	locks   lockProbe
	// statements are the prepared statements of conn, by their text.
	statements map[string]*sql.Stmt
	session    Session
	// damage, once set, is the error of every later call.
	damage error
	// syncTimer is set while commits wait to be put on disk, and syncFailed after an attempt at that has failed.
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
		err = db.connect(ctx, maxAge)
		if err == nil {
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

// endTurn releases db.turn.
func (db *DB) endTurn() { <-db.turn }

// transact runs do in a transaction, unless the store has a newer format than this program reads.
func (db *DB) transact(ctx context.Context, begin string, do func(*Tx) error) error {
	return db.run(ctx, begin, func(tx *Tx) error {
		// A newer bridge may have upgraded the store. This is also the statement at which a read can be busy.
		if err := db.checkVersion(tx.Int("PRAGMA user_version")); err != nil || tx.Failed() {
			return err
		}
		return do(tx)
	})
}

// run starts a transaction with the statement begin, and commits it if neither do nor any statement fails.
func (db *DB) run(ctx context.Context, begin string, do func(*Tx) error) (err error) {
	if db.locks.isMarkMoving() {
		return errReaders
	}
	conn := sqliteConn{db: db}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := conn.Exec(begin, nil); err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed { // This also runs after a panic.
			_ = conn.Exec("ROLLBACK", nil)
		}
	}()
	if err := db.session.Run(ctx, conn, do); err != nil {
		return err
	}
	err = conn.Exec("COMMIT", nil)
	committed = err == nil
	return err
}

// Upkeep is Write.
func (db *DB) Upkeep(ctx context.Context, do func(*Tx) error) error { return db.Write(ctx, do) }

// MayExist reports whether the store's file does.
func (db *DB) MayExist() bool { return !isMissing(db.path) }

// Scrub rewrites the store, so that nothing which was deleted stays in its files.
func (db *DB) Scrub(ctx context.Context) error {
	if err := db.use(ctx, 0, func() error { return db.execScript(ctx, "VACUUM") }); err != nil {
		return err
	}
	if err := db.use(ctx, 0, func() error { return db.emptyLog(ctx) }); err != nil {
		return fmt.Errorf("the store's log may still hold the text; run this again: %w", err)
	}
	return nil
}

// Close puts every commit on disk and closes the connection.
func (db *DB) Close() {
	db.turn <- struct{}{}
	defer db.endTurn()
	// Closing would write the log into a damaged file.
	if db.conn == nil || db.damage != nil || isEmpty(db.path) {
		return
	}
	if db.syncTimer != nil && db.opened.areAt(db.path) {
		_ = db.execScript(context.Background(), checkpoint) // The commits are in the log all the same.
	}
	db.disconnect()
}
