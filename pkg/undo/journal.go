package undo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const (
	formatVersion = 2
	journalName   = "journal.jsonl"
)

// These say how a change ended. The names are stored.
const (
	endDone       = "done"
	endAborted    = "aborted"    // The change was rolled back, or never begun.
	endIncomplete = "incomplete" // The change was cut short, and could not be rolled back.
)

// A record is one line of the journal. A change has one before it is applied and
// one after, so the last line alone tells the state of the store.
type record struct {
	Version int       `json:"v"`
	ID      int64     `json:"id"`
	Time    time.Time `json:"time"`
	// Used is no less than the size of the store.
	Used   int64   `json:"used"`
	Change *change `json:"change,omitzero"`
	End    string  `json:"end,omitempty"`
	// Arrivals and Dropped are on a line with End. The last such line of a change is the one that counts.
	Arrivals []arrival `json:"arrivals,omitempty"`
	Dropped  bool      `json:"dropped,omitzero"`
}

// A journal appends records to the store's newest segment. It is valid only while the store's lock is held.
type journal struct {
	journalTail
	dir      string
	segments []segment // All segments of the store, oldest first.
	file     *os.File  // It is nil until the first write.
}

// openJournal reads the state of the store in dir, and creates nothing. The journal is not nil, even with an error.
func openJournal(dir string) (*journal, error) {
	all, err := segments(dir)
	j := &journal{dir: dir, segments: all}
	if err != nil || len(all) == 0 {
		return j, err
	}
	j.journalTail, err = j.newest().readTail()
	if j.last.ID == 0 {
		j.last.ID = j.newest().firstID - 1
	}
	return j, err
}

// newest returns the segment that is written to. The store must have at least one.
func (j *journal) newest() segment { return j.segments[len(j.segments)-1] }

func (j *journal) close() {
	if j.file != nil {
		j.file.Close()
		j.file = nil
	}
}

// pending reports whether a change was begun and not ended.
func (j *journal) pending() bool { return j.last.Change != nil }

// rotate starts a new segment, with the next change as its first.
func (j *journal) rotate() error {
	if len(j.segments) > 0 { // The last change must not look unfinished after a power cut.
		if err := j.sync(); err != nil {
			return err
		}
		j.close()
	}
	next := segmentAt(j.dir, j.last.ID+1)
	if err := os.Mkdir(next.path, statefile.FolderMode); err != nil {
		return err
	}
	j.segments = append(j.segments, next)
	j.size = 0
	j.torn = false
	return errors.Join(statefile.SyncFolder(j.dir), statefile.SyncFolder(filepath.Dir(j.dir)))
}

// open opens the newest journal file for appending, unless it is open already, and creates it if it is missing.
func (j *journal) open() (err error) {
	if j.file != nil {
		return nil
	}
	const flags = os.O_WRONLY | os.O_APPEND | os.O_CREATE | statefile.NoPolling
	j.file, err = os.OpenFile(j.newest().journal(), flags, statefile.FileMode)
	if err != nil || j.size > 0 {
		return err
	}
	return statefile.SyncFolder(j.newest().path)
}

// append hands records to the system in one write. They are on disk after sync.
func (j *journal) append(records ...record) error {
	var lines []byte
	if j.torn {
		lines = append(lines, '\n')
	}
	for _, r := range records {
		r.Version = formatVersion
		line, err := json.Marshal(r)
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
	}
	if err := j.open(); err != nil {
		return err
	}
	n, err := j.file.Write(lines)
	j.size += int64(n)
	j.torn = err != nil
	if err == nil {
		j.last = records[len(records)-1]
	}
	return err
}

// sync puts the records that have been appended on disk.
func (j *journal) sync() error {
	if err := j.open(); err != nil {
		return err
	}
	return j.file.Sync()
}

// end records how the pending change ended. This needs no sync, since recovery can tell the same from the files.
func (j *journal) end(how string, arrivals ...arrival) error {
	r := record{ID: j.last.ID, Time: j.last.Time, Used: j.last.Used, End: how, Arrivals: arrivals}
	err := j.append(r)
	if err != nil && len(arrivals) > 0 { // JSON cannot hold a name that is not valid UTF-8.
		return j.end(how)
	}
	return err
}

// amend gives a change that has ended a new end. The last line must hold the highest id, so it is then repeated.
func (j *journal) amend(r record) error {
	last := j.last
	r.Time, r.Used = last.Time, last.Used
	if r.ID == last.ID {
		return j.append(r)
	}
	return j.append(r, last)
}

// isDeleted reports whether the journal that is being written has lost its place in the store.
func (j *journal) isDeleted() bool {
	if j.file == nil {
		return false
	}
	info, err := nofollow.Describe(j.file)
	return err == nil && info.Inode != 0 && info.Links == 0 // Windows does not let an open journal be deleted.
}

// slot returns the path, relative to the store, of a new file for the step at index of the change id.
func (j *journal) slot(id int64, index int, kind string) string {
	return fmt.Sprintf("%s/%d-%d.%s", filepath.Base(j.newest().path), id, index, kind)
}
