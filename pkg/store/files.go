package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// SQLite keeps two files beside a database: the write-ahead log, and an index of it that holds the locks.
const logSuffix, indexSuffix = "-wal", "-shm"

// recheckAfter spares a check of the files to a read that follows closely on another call, and to a quick commit.
// A deletion in so short a time is as if it had come just after the call. No write starts without a check.
const recheckAfter = 10 * time.Millisecond

var errEmpty = errors.New("it has no bytes left")

// files identifies what a connection has open. SQLite goes on writing to files that have been deleted, so they are
// compared with what is at the path before each transaction. A nil field is not compared.
type files struct{ database, log fs.FileInfo }

// areAt reports whether the database and its log are still the files at a store's path.
func (f files) areAt(path string) bool { return isAt(f.database, path) && isAt(f.log, path+logSuffix) }

// isAt reports whether a file that was opened is still the one at a path.
func isAt(opened fs.FileInfo, path string) bool {
	if opened == nil || runtime.GOOS == "windows" { // Windows lets nobody delete or move a file that SQLite has open.
		return true
	}
	now, err := os.Stat(path)
	return err == nil && os.SameFile(opened, now)
}

// isEmpty reports whether a file exists and has no bytes.
func isEmpty(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() == 0
}

// isMissing reports whether nothing is at a path, not even a link.
func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// findDatabase returns the identity of the file that is about to be opened. It creates one if there is none.
func (db *DB) findDatabase(ctx context.Context) (fs.FileInfo, error) {
	if db.path == "" {
		return nil, nil
	}
	// On Windows, SQLite would open the file read-only while its creator is still renaming it, so that is waited for.
	if isMissing(db.path) || runtime.GOOS == "windows" {
		if err := db.create(ctx); err != nil {
			return nil, fmt.Errorf("%s cannot be created: %w", db.path, err)
		}
	}
	info, err := os.Stat(db.path)
	if err == nil && info.Size() == 0 {
		// A store is never empty, since create puts it in place whole.
		// SQLite would take it for a new one, and delete the log, which may be all that is left.
		return nil, db.damaged(errEmpty)
	}
	return info, err
}

// checkFiles fails if the connection's files are no longer the store. The next call then connects anew.
// This one is refused, since its caller may go by names and numbers from the earlier store.
func (db *DB) checkFiles(ctx context.Context) error {
	if db.path == "" {
		return nil
	}
	now, err := os.Stat(db.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	hasDatabase := err == nil && (runtime.GOOS == "windows" || os.SameFile(db.opened.database, now))
	hasLog := isAt(db.opened.log, db.path+logSuffix)
	db.checked = time.Time{}
	switch {
	case hasDatabase && now.Size() == 0:
		db.damage = db.damaged(errEmpty)
		return db.damage
	case hasDatabase && hasLog:
		db.checked = time.Now()
		return nil
	case hasDatabase && isMissing(db.path+logSuffix), hasLog && now == nil:
		// One of the two has gone, and nobody has put another there. This saves the commits that only the log has.
		_ = db.emptyLog(ctx) // If it fails, the caller is told that something was deleted all the same.
	case hasLog && db.opened.log != nil:
		// A new connection would apply the old file's log to the new file.
		return fmt.Errorf("nothing was done, because %s %w, and %s belongs to the earlier file; "+
			"the person can remove that and %s", db.path, statefile.ErrGone, db.path+logSuffix, db.path+indexSuffix)
	}
	db.disconnect()
	return db.gone()
}

// checkCommit fails if a commit has gone into files that are no longer the store.
func (db *DB) checkCommit() error {
	if time.Since(db.checked) < recheckAfter || db.opened.areAt(db.path) {
		return nil
	}
	return fmt.Errorf("the change may not have been kept, because %s %w", db.path, statefile.ErrGone)
}

// gone returns the error for a call that found the store's files deleted or replaced.
func (db *DB) gone() error {
	return fmt.Errorf("nothing was done, because %s %w; further calls use what is there now, or start an empty store",
		db.path, statefile.ErrGone)
}

// create puts a database with no tables at the path, unless something is there.
func (db *DB) create(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := statefile.NewLock(db.path + ".lock")
	if err := lock.Acquire(waiting); err != nil {
		return withoutOwnDeadline(ctx, err)
	}
	defer lock.Release()
	// With this handle every step stays in the folder that the lock guards, even if that is moved meanwhile.
	folder, err := os.OpenRoot(filepath.Dir(db.path))
	if err != nil {
		return errors.Join(lock.Check(), err)
	}
	defer folder.Close()
	if err := lock.Check(); err != nil {
		return err
	}
	name := filepath.Base(db.path)
	if _, err := folder.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// A process may still have these open for a file that was deleted.
	for _, suffix := range []string{logSuffix, indexSuffix} {
		if err := folder.Remove(name + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	temp, err := folder.OpenFile(name+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, statefile.FileMode)
	if err != nil {
		return err
	}
	if err := statefile.Fill(temp, firstPage()); err != nil {
		return err
	}
	// SQLite syncs the folder when it first syncs the log.
	return folder.Rename(name+".new", name)
}

// firstPage returns a whole database in WAL mode that has no tables. The offsets are those of SQLite's file format.
func firstPage() []byte {
	const pageSize, walMode, leafTable = 4096, 2, 13
	page := make([]byte, pageSize)
	copy(page, "SQLite format 3\x00")
	binary.BigEndian.PutUint16(page[16:], pageSize)
	page[18], page[19] = walMode, walMode
	page[21], page[22], page[23] = 64, 32, 32 // These payload fractions are fixed.
	binary.BigEndian.PutUint32(page[28:], 1)  // This is the number of pages.
	page[100] = leafTable                     // The schema's table starts here, and has no cells.
	binary.BigEndian.PutUint16(page[105:], pageSize)
	return page
}
