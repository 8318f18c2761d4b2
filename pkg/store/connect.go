package store

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	// applicationID marks a database file as Drawbridge's. It spells "DRAW".
	applicationID = 0x44524157
	// A store above maxCheckedSize is not checked whole at every start. SQLite reports damage where it meets it.
	maxCheckedSize = 32 << 20

	// settings are applied to each connection.
	// The log is cut back to 8 MB once a large transaction has gone from it into the file.
	settings = `PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=8388608;
		PRAGMA cache_size=-16384; PRAGMA temp_store=MEMORY`
)

// connect ensures that db.conn is a connection to the files that are at the store's path, or were within maxAge.
func (db *DB) connect(ctx context.Context, maxAge time.Duration) error {
	switch {
	case db.damage != nil:
		return db.damage
	case db.conn != nil && time.Since(db.checked) < maxAge:
		return nil
	case db.conn != nil:
		return db.checkFiles(ctx)
	}
	return db.openConnection(ctx)
}

// openConnection opens the file at the store's path, which it creates and migrates if need be.
func (db *DB) openConnection(ctx context.Context) (err error) {
	db.opened.database, err = db.findDatabase(ctx)
	if err != nil {
		return err
	}
	db.pool, err = sql.Open("sqlite", db.address())
	if err != nil {
		return err
	}
	db.statements = map[string]*sql.Stmt{}
	db.locks = db.probe()
	db.conn, err = db.pool.Conn(ctx)
	if err == nil {
		err = db.prepare(ctx)
	}
	if err != nil {
		if !db.opened.areAt(db.path) { // Whatever SQLite has made of that, it is no damage.
			err = db.gone()
		}
		db.disconnect()
	}
	return err
}

// probe returns a lockProbe for the store's locks. A store in memory has none.
func (db *DB) probe() lockProbe {
	if db.path == "" {
		return lockProbe{}
	}
	return probeOf(db.path + indexSuffix)
}

// address returns the data source name. It forbids SQLite to create the file, which it would leave empty at first and
// readable by all. It also keeps SQLite from waiting for a lock, since that wait cannot be cancelled.
func (db *DB) address() string {
	if db.path == "" {
		return ":memory:"
	}
	address := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(db.path), "/"),
		RawQuery: "mode=rw&_pragma=busy_timeout(0)",
	}
	return address.String()
}

// prepare checks, configures and migrates the database behind a new connection. It writes nothing until it knows that
// the file is ours, whole, and not from a newer version.
func (db *DB) prepare(ctx context.Context) error {
	if err := db.run(ctx, beginRead, db.inspect); err != nil {
		return err
	}
	if err := db.execScript(ctx, settings); err != nil {
		return err
	}
	// After this read the log is open, also if the file has only now been switched to having one.
	var version int
	if err := db.conn.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	if db.path != "" {
		db.opened.log, _ = os.Stat(db.path + logSuffix) // A drive that cannot share memory has none.
	}
	if !db.opened.areAt(db.path) {
		return db.gone()
	}
	db.locks = db.probe() // The index may be new.
	if version >= len(db.migrations) {
		return nil
	}
	return db.run(ctx, beginWrite, func(tx *Tx) error { return db.migrate(ctx, tx) })
}

// migrate applies the migrations that the store lacks. It reads the version again, since another process may have
// migrated before this one had the write lock.
func (db *DB) migrate(ctx context.Context, tx *Tx) error {
	for version := int(tx.Int("PRAGMA user_version")); version < len(db.migrations) && !tx.Failed(); version++ {
		step := fmt.Sprintf("%s; PRAGMA user_version=%d; PRAGMA application_id=%d",
			db.migrations[version], version+1, applicationID)
		if err := db.execScript(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// inspect fails if the database is from a newer version, belongs to another program, or is damaged.
func (db *DB) inspect(tx *Tx) error {
	if err := db.checkVersion(tx.Int("PRAGMA user_version")); err != nil {
		return err
	}
	if tx.Int("PRAGMA application_id") != applicationID && tx.Int("SELECT count(*) FROM sqlite_schema") > 0 {
		return fmt.Errorf("%s is another program's database, and was left as it is", db.path)
	}
	size := tx.Int("PRAGMA page_count") * tx.Int("PRAGMA page_size")
	if size <= maxCheckedSize && tx.Text("PRAGMA quick_check(1)") != "ok" {
		return errDamaged
	}
	return nil
}

// checkVersion fails if the stored format version is newer than this program's.
func (db *DB) checkVersion(version int64) error {
	if version > int64(len(db.migrations)) {
		return fmt.Errorf("%s has format version %d and this Drawbridge reads version %d, so it was left as it is; "+
			"upgrade Drawbridge", db.path, version, len(db.migrations))
	}
	return nil
}

// execScript runs one or more statements without keeping them prepared.
func (db *DB) execScript(ctx context.Context, statements string) error {
	_, err := db.conn.ExecContext(ctx, statements)
	return err
}

// disconnect closes the connection. That is safe after the file has been replaced: SQLite then leaves the files at the
// path alone.
func (db *DB) disconnect() {
	if db.syncTimer != nil {
		db.syncTimer.Stop()
	}
	for _, statement := range db.statements {
		statement.Close()
	}
	if db.conn != nil {
		db.conn.Close()
	}
	db.pool.Close()
	db.pool = nil
	db.conn = nil
	db.session.Reset()
	db.opened = files{}
	db.syncTimer = nil
	db.syncFailed = false
}
