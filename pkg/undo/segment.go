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

	"github.com/go-json-experiment/json"
)

// A segment is a folder with a part of the journal and the files that it refers
// to. It is named for its first change, and is dropped as a whole.
type segment struct {
	path    string
	firstID int64
}

// segmentAt returns the segment of the store in dir that starts with the change firstID. It need not exist.
func segmentAt(dir string, firstID int64) segment {
	return segment{path: filepath.Join(dir, fmt.Sprintf("%010d", firstID)), firstID: firstID}
}

// segments returns the segments of the store in dir, oldest first.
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

// journal returns the path of the segment's journal file.
func (seg segment) journal() string { return filepath.Join(seg.path, journalName) }

// records returns the records of the segment's journal, last first.
func (seg segment) records() iter.Seq2[record, error] {
	data, err := os.ReadFile(seg.journal())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return func(yield func(record, error) bool) { yield(record{}, err) }
	}
	return parseBackward(data)
}

// parseBackward returns the records in some journal text, last first. It skips a line that a crash tore, whose change
// had not begun, and stops with an error at a record of a newer format.
func parseBackward(data []byte) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		for len(data) > 0 {
			start := bytes.LastIndexByte(data[:len(data)-1], '\n') + 1
			var r record
			err := json.Unmarshal(data[start:], &r)
			data = data[:start]
			if r.Version > formatVersion {
				yield(r, fmt.Errorf("the undo store has format version %d and this Drawbridge reads version %d; "+
					"upgrade Drawbridge", r.Version, formatVersion))
				return
			}
			if err == nil && r.ID > 0 && !yield(r, nil) {
				return
			}
		}
	}
}

// A journalTail describes the end of a segment's journal.
type journalTail struct {
	last record // The last record, or zero if there is none.
	size int64  // The size of the journal, in bytes.
	torn bool   // The journal ends in the middle of a line.
}

// readTail describes the end of the segment's journal. It reads the whole journal only if the last line is long.
func (seg segment) readTail() (end journalTail, err error) {
	file, err := os.Open(seg.journal())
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
	const tailSize = 1024 // This is enough for the usual last line.
	tail := make([]byte, min(info.Size(), tailSize))
	if _, err := file.ReadAt(tail, info.Size()-int64(len(tail))); err != nil {
		return end, err
	}
	end.size = info.Size()
	end.torn = tail[len(tail)-1] != '\n'
	_, wholeLines, _ := bytes.Cut(tail, []byte("\n"))
	end.last, err = firstRecord(parseBackward(wholeLines))
	if err == nil && end.last.ID == 0 {
		end.last, err = firstRecord(seg.records())
	}
	return end, err
}

// firstRecord returns the first record or error of a sequence, or the zero record if the sequence is empty.
func firstRecord(records iter.Seq2[record, error]) (record, error) {
	for r, err := range records {
		return r, err
	}
	return record{}, nil
}
