package store

import (
	"context"
	"fmt"
)

// checkpoint syncs the log, and moves into the file what no reader needs in the log.
const checkpoint = "PRAGMA wal_checkpoint(PASSIVE)"

// sync puts the latest commits on disk. It uses a connection of its own, so that no call waits for the disk.
func (db *DB) sync() {
	db.turn <- struct{}{}
	pool := db.pool
	isUsable := db.conn != nil && db.damage == nil && db.opened.areAt(db.path) && !isEmpty(db.path)
	db.syncTimer = nil
	db.endTurn()
	if !isUsable {
		return
	}
	if _, err := pool.Exec(checkpoint); err != nil && !isBusy(err) {
		db.turn <- struct{}{}
		defer db.endTurn()
		db.syncFailed = db.pool == pool
	}
}

// retrySync repeats a sync that has failed. That keeps further writes from being acknowledged while earlier ones do not
// reach the disk.
func (db *DB) retrySync(ctx context.Context) error {
	if !db.syncFailed {
		return nil
	}
	if err := db.execScript(ctx, checkpoint); err != nil {
		return fmt.Errorf("nothing was changed, because %s cannot be put on disk: %w", db.path, err)
	}
	db.syncFailed = false
	return nil
}

// emptyLog moves all of the log into the file, and cuts the log to nothing.
func (db *DB) emptyLog(ctx context.Context) error {
	var blocked, ignored int
	err := db.conn.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&blocked, &ignored, &ignored)
	if err == nil && blocked != 0 {
		return errReaders
	}
	return err
}
