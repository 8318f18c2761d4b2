package store

import (
	"context"
	"errors"
	"fmt"

	"modernc.org/sqlite"
)

// These are SQLite's primary result codes.
const (
	codeBusy         = 5
	codeCorrupt      = 11
	codeLockProtocol = 15
	codeNotADatabase = 26
)

var (
	errDamaged = errors.New("it failed its check")
	errReaders = errors.New("another program is reading the store")
)

// codeOf returns SQLite's primary result code for an error, or zero if the error is not SQLite's.
func codeOf(err error) int {
	if failure, is := errors.AsType[*sqlite.Error](err); is {
		return failure.Code() & 0xFF
	}
	return 0
}

// isBusy reports whether an error means that another program holds a lock, so that a later try may succeed.
func isBusy(err error) bool {
	code := codeOf(err)
	return code == codeBusy || code == codeLockProtocol || errors.Is(err, errReaders)
}

// explain turns SQLite's error into one that says what to do. It remembers damage, so that nothing more is written to
// the file.
func (db *DB) explain(err error) error {
	switch code := codeOf(err); {
	case db.damage != nil:
		return db.damage
	case code != 0 && db.conn != nil && !db.opened.areAt(db.path):
		return db.gone()
	case code == codeCorrupt, code == codeNotADatabase, errors.Is(err, errDamaged):
		db.damage = db.damaged(err)
		return db.damage
	}
	return err
}

// damaged returns the error for a store whose file is corrupt.
func (db *DB) damaged(cause error) error {
	return fmt.Errorf("%s is damaged (%w), and was left as it is; the person can put a backup there, "+
		"or move it away to start afresh, and then restart the client", db.path, cause)
}

// withoutOwnDeadline keeps the end of lockWait from passing for the end of the caller's time.
func withoutOwnDeadline(ctx context.Context, err error) error {
	if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
		return errors.New(err.Error())
	}
	return err
}
