// Package store keeps a bridge's data in SQLite, for several processes at once.
//
// Open gives a DB, whose Read and Write run transactions. Tx.Index and Tx.Search are full-text search.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"modernc.org/sqlite"

	"github.com/drawbridge-mcp/drawbridge/policy/statefile"
)

const (
	applicationID = 0x44524157 // "DRAW"
	// A larger store is not checked whole at every start. SQLite reports damage where it meets it.
	largestChecked = 32 << 20
	// A commit survives the death of its process at once, and a power cut after this long.
	syncDelay = time.Second

	// SQLite's result codes.
	busy, corrupt, notADatabase = 5, 11, 26
)

// A DB is safe for concurrent use. It touches no file until its first transaction.
type DB struct {
	path string
	// migrations lead from each version to the next. A released one never changes.
	migrations []string

	mu         sync.Mutex
	pool       *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	damage     error
	syncing    *time.Timer
}

// Open gives the store at a path. Its version is the number of migrations.
func Open(path string, migrations ...string) *DB { return &DB{path: path, migrations: migrations} }

// InMemory gives a store that lasts as long as the process.
func InMemory(migrations ...string) *DB { return &DB{migrations: migrations} }

// Read runs do on a snapshot.
func (db *DB) Read(do func(*Tx) error) error { return db.transact("BEGIN", do) }

// Write runs do while no other process writes, and keeps all that it did or nothing.
func (db *DB) Write(do func(*Tx) error) error { return db.transact("BEGIN IMMEDIATE", do) }

func (db *DB) transact(begin string, do func(*Tx) error) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	err := db.connect()
	if err == nil {
		err = db.run(begin, func(tx *Tx) error {
			if err := db.checkVersion(tx.Int("PRAGMA user_version")); err != nil { // a newer bridge may have upgraded it
				return err
			}
			return do(tx)
		})
	}
	if err == nil && begin != "BEGIN" && db.syncing == nil && db.path != "" {
		db.syncing = time.AfterFunc(syncDelay, db.sync)
	}
	return db.explain(err)
}

func (db *DB) run(begin string, do func(*Tx) error) (err error) {
	tx := &Tx{db: db}
	if tx.Exec(begin); tx.err != nil {
		return tx.err
	}
	committed := false
	defer func() {
		if !committed { // also after a panic
			(&Tx{db: db}).Exec("ROLLBACK")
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

func (db *DB) checkVersion(version int64) error {
	if version > int64(len(db.migrations)) {
		return fmt.Errorf("%s has format version %d and this Drawbridge reads version %d, so it was left as it is; upgrade Drawbridge", db.path, version, len(db.migrations))
	}
	return nil
}

var errDamaged = errors.New("it failed its check")

func codeOf(err error) int {
	if failure, is := errors.AsType[*sqlite.Error](err); is {
		return failure.Code() & 0xFF
	}
	return 0
}

func (db *DB) explain(err error) error {
	switch code := codeOf(err); {
	case db.damage != nil:
		return db.damage
	case code == corrupt, code == notADatabase, errors.Is(err, errDamaged):
		db.damage = fmt.Errorf("%s is damaged (%w), and was left as it is; the person can put a backup there, or move it away to start afresh, and then restart the client", db.path, err)
		return db.damage
	case code == busy:
		return fmt.Errorf("another program has kept %s locked; try again", db.path)
	}
	return err
}

func (db *DB) connect() (err error) {
	if db.conn != nil || db.damage != nil {
		return db.damage
	}
	address, err := db.address()
	if err == nil {
		db.pool, err = sql.Open("sqlite", address)
	}
	if err != nil {
		return err
	}
	db.statements = map[string]*sql.Stmt{}
	if db.conn, err = db.pool.Conn(context.Background()); err == nil {
		err = db.prepare()
	}
	if err != nil {
		db.disconnect()
	}
	return err
}

// address also makes the file, which SQLite would make readable by all.
func (db *DB) address() (string, error) {
	if db.path == "" {
		return ":memory:", nil
	}
	err := os.MkdirAll(filepath.Dir(db.path), statefile.FolderMode)
	if file, err := os.OpenFile(db.path, os.O_CREATE|os.O_EXCL, statefile.FileMode); err == nil {
		file.Close()
	}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(db.path), "/"), RawQuery: "_pragma=busy_timeout(30000)"}).String(), err
}

// prepare writes nothing until it knows that the file is ours, whole, and not from a newer version.
func (db *DB) prepare() error {
	var version int64
	err := db.run("BEGIN", func(tx *Tx) error {
		version = tx.Int("PRAGMA user_version")
		if err := db.checkVersion(version); err != nil {
			return err
		}
		if tx.Int("PRAGMA application_id") != applicationID && tx.Int("SELECT count(*) FROM sqlite_schema") > 0 {
			return fmt.Errorf("%s is another program's database, and was left as it is", db.path)
		}
		if tx.Int("PRAGMA page_count")*tx.Int("PRAGMA page_size") <= largestChecked && tx.Text("PRAGMA quick_check(1)") != "ok" {
			return errDamaged
		}
		return nil
	})
	if err != nil {
		return err
	}
	// The switch to WAL does not wait for a lock as other statements do.
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		if err = db.script("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA cache_size=-16384; PRAGMA temp_store=MEMORY"); codeOf(err) != busy || time.Now().After(deadline) {
			break
		}
	}
	if err != nil || version == int64(len(db.migrations)) {
		return err
	}
	return db.run("BEGIN IMMEDIATE", func(tx *Tx) error {
		for version := int(tx.Int("PRAGMA user_version")); version < len(db.migrations); version++ {
			if err := db.script(fmt.Sprintf("%s; PRAGMA user_version=%d; PRAGMA application_id=%d", db.migrations[version], version+1, applicationID)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (db *DB) script(statements string) error {
	_, err := db.conn.ExecContext(context.Background(), statements)
	return err
}

// sync uses a connection of its own, so that no call waits for the disk.
func (db *DB) sync() {
	db.mu.Lock()
	pool := db.pool
	db.syncing = nil
	db.mu.Unlock()
	if pool != nil {
		_, _ = pool.Exec("PRAGMA wal_checkpoint(PASSIVE)") // the next write tries again
	}
}

// Scrub rewrites the store, so that nothing which was deleted stays in its files.
func (db *DB) Scrub() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	err := db.connect()
	if err == nil {
		err = db.script("VACUUM")
	}
	var blocked, ignored int
	if err == nil {
		err = db.conn.QueryRowContext(context.Background(), "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&blocked, &ignored, &ignored)
	}
	if blocked != 0 {
		err = errors.New("another program is reading the store, so its log may still hold the text; run this again")
	}
	return db.explain(err)
}

// Close puts every commit on disk.
func (db *DB) Close() {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.conn != nil && db.damage == nil { // closing would write the log into a damaged file
		if db.syncing != nil && db.syncing.Stop() {
			_ = db.script("PRAGMA wal_checkpoint(PASSIVE)")
		}
		db.syncing = nil
		db.disconnect()
	}
}

func (db *DB) disconnect() {
	for _, statement := range db.statements {
		statement.Close()
	}
	if db.conn != nil {
		db.conn.Close()
	}
	db.pool.Close()
	db.pool, db.conn = nil, nil
}
