package audit

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// A span is the part of a chain file, from an offset on, in which this process has entries that may not be on disk.
// The zero span is none.
type span struct {
	file    int
	offset  int64
	lastSeq int64
}

// syncSoon starts the timer, unless it runs. The caller holds l.mu.
func (l *Log) syncSoon() {
	if l.timer != nil {
		return
	}
	l.timer = time.AfterFunc(syncDelay, func() {
		if l.Sync() != nil {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.syncSoon()
		}
	})
}

// Sync puts this process's entries on disk, including those that could not be written in their time.
// Call it before exit.
func (l *Log) Sync() error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	var unsettled error
	if l.hasBacklog() {
		unsettled = l.writing(func(*writer) error { return nil })
	}

	l.mu.Lock()
	written := l.unsynced
	l.unsynced = span{}
	if l.timer != nil {
		l.timer.Stop()
		l.timer = nil
	}
	l.mu.Unlock()
	if written == (span{}) {
		return unsettled
	}
	return errors.Join(unsettled, l.syncSpan(written))
}

// syncSpan syncs the file that holds a span, and notes that in the head. A failure goes into the backlog.
func (l *Log) syncSpan(written span) error {
	file, err := os.OpenFile(fileName(l.dir, written.file), os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // The file was archived, or the person removed it. The next entry tells of a removal.
	}
	if err == nil {
		err = errors.Join(l.syncFile(file), file.Close())
	}
	if err != nil {
		l.noteFailedSync(written, err)
		return err
	}
	err = l.locked(func(w *writer) error { return w.markSynced(written.lastSeq) })
	if _, isHeld := errors.AsType[*statefile.HeldError](err); isHeld {
		return nil // The entries are on disk, and a later sync says so in the head.
	}
	return err
}

// syncAgain writes a span over itself before it syncs it. After a failed sync, Linux takes the pages for written, so
// a second sync alone would succeed and write nothing. The caller holds the chain's lock.
func (l *Log) syncAgain(failed span) error {
	file, err := os.OpenFile(fileName(l.dir, failed.file), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	entries := io.NewSectionReader(file, failed.offset, math.MaxInt64-failed.offset)
	if _, err := io.Copy(io.NewOffsetWriter(file, failed.offset), entries); err != nil {
		return err
	}
	return l.syncFile(file)
}
