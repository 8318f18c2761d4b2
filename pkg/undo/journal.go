package undo

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const (
	version     = 1
	journalName = "journal.jsonl"
)

// How a change ended. The names are stored.
const (
	endDone       = "done"
	endAborted    = "aborted"    // rolled back, or never begun
	endIncomplete = "incomplete" // cut short, and could not be rolled back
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

// A segment is a folder with a part of the journal and the files that it refers
// to. It is named for its first change, and is dropped as a whole.
type segment struct {
	path    string
	firstID int64
}

func segmentAt(dir string, firstID int64) segment {
	return segment{filepath.Join(dir, fmt.Sprintf("%010d", firstID)), firstID}
}

// segments lists the store, oldest first.
func segments(dir string) ([]segment, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var found []segment
	for _, entry := range entries {
		if id, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil {
			found = append(found, segmentAt(dir, id))
		}
	}
	return found, err
}

func (g segment) journal() string { return filepath.Join(g.path, journalName) }

// backward gives the records of some journal text, last first. It passes over a
// line that a crash tore, whose change had not begun.
func backward(data []byte) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		for len(data) > 0 {
			start := bytes.LastIndexByte(data[:len(data)-1], '\n') + 1
			var r record
			err := json.Unmarshal(data[start:], &r)
			data = data[:start]
			if r.Version > version {
				yield(
					r,
					fmt.Errorf(
						"the undo store has format version %d and this Drawbridge reads version %d; upgrade Drawbridge",
						r.Version,
						version,
					),
				)
				return
			}
			if err == nil && r.ID > 0 && !yield(r, nil) {
				return
			}
		}
	}
}

func (g segment) records() iter.Seq2[record, error] {
	data, err := os.ReadFile(g.journal())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return func(yield func(record, error) bool) { yield(record{}, err) }
	}
	return backward(data)
}

// An ending is the end of a segment's journal.
type ending struct {
	last record // zero if there is none
	size int64
	torn bool
}

func (g segment) ending() (end ending, err error) {
	file, err := os.Open(g.journal())
	if errors.Is(err, fs.ErrNotExist) {
		return end, nil
	}
	if err != nil {
		return end, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return end, err
	}
	const endLine = 1024 // enough for the usual last line
	tail := make([]byte, min(info.Size(), endLine))
	if _, err := file.ReadAt(tail, info.Size()-int64(len(tail))); err != nil {
		return end, err
	}
	end.size, end.torn = info.Size(), tail[len(tail)-1] != '\n'
	_, lastLines, _ := bytes.Cut(tail, []byte("\n"))
	for end.last, err = range backward(lastLines) {
		return end, err
	}
	for end.last, err = range g.records() {
		return end, err
	}
	return end, nil
}

// A journal is the store's newest segment, while the lock is held.
type journal struct {
	ending
	dir      string
	segments []segment
	file     *os.File
}

func openJournal(dir string) (*journal, error) {
	all, err := segments(dir)
	j := &journal{dir: dir, segments: all}
	if err != nil || len(all) == 0 {
		return j, err
	}
	j.ending, err = j.newest().ending()
	if j.last.ID == 0 {
		j.last.ID = j.newest().firstID - 1
	}
	return j, err
}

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
	if len(j.segments) > 0 { // the last change must not look unfinished after a power cut
		if err := j.sync(); err != nil {
			return err
		}
		j.close()
	}
	next := segmentAt(j.dir, j.last.ID+1)
	if err := os.Mkdir(next.path, statefile.FolderMode); err != nil {
		return err
	}
	j.segments, j.size, j.torn = append(j.segments, next), 0, false
	return errors.Join(statefile.SyncFolder(j.dir), statefile.SyncFolder(filepath.Dir(j.dir)))
}

func (j *journal) open() (err error) {
	if j.file != nil {
		return nil
	}
	j.file, err = os.OpenFile(
		j.newest().journal(),
		os.O_WRONLY|os.O_APPEND|os.O_CREATE|statefile.Quick,
		statefile.FileMode,
	)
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
		r.Version = version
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
	j.size, j.torn = j.size+int64(n), err != nil
	if err == nil {
		j.last = records[len(records)-1]
	}
	return err
}

func (j *journal) sync() error {
	if err := j.open(); err != nil {
		return err
	}
	return j.file.Sync()
}

// end says how the pending change ended. This needs no sync: recovery can tell from the files.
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

// slot names a new file of the newest segment, relative to the store.
func (j *journal) slot(id int64, index int, kind string) string {
	return fmt.Sprintf("%s/%d-%d.%s", filepath.Base(j.newest().path), id, index, kind)
}
