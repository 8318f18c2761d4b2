package audit

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
)

// A Cursor names an entry, and says where its line starts. The zero Cursor is before the first. It is stored.
type Cursor struct {
	Seq    int64  `json:"seq"`
	Hash   string `json:"hash"`
	File   int    `json:"file"`
	Offset int64  `json:"offset"`
}

// A Found is an entry with its line, as that stands on the chain, and its place.
type Found struct {
	Entry
	Line   string
	Cursor Cursor
}

// After returns the sound entries that follow a cursor, oldest first, up to about maxBytes of them. If the cursor's
// entry is no longer where it was, it starts again from the first that there is, so that none is missed.
func After(dir string, cursor Cursor, maxBytes int) (found []Found, err error) {
	files := chainFiles(dir)
	if i := slices.IndexFunc(files, func(f chainFile) bool { return f.number == cursor.File }); i >= 0 {
		if found, err = readOn(files[i:], cursor.Offset, maxBytes); err != nil {
			return nil, err
		}
		if len(found) > 0 && found[0].Hash == cursor.Hash {
			return found[1:], nil
		}
	}
	return readOn(files, 0, maxBytes)
}

// readOn returns the entries from an offset in the first of some files: one, and then about maxBytes more.
func readOn(files []chainFile, offset int64, maxBytes int) (found []Found, err error) {
	for _, f := range files {
		file, err := os.Open(f.path)
		if err != nil {
			return nil, err
		}
		lines := bufio.NewReader(io.NewSectionReader(file, offset, f.size-offset))
		for maxBytes > 0 && err == nil {
			var line []byte
			line, err = lines.ReadBytes('\n')
			text := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
			if entry, damage := ParseLine(text); damage == nil && err == nil {
				if len(found) > 0 {
					maxBytes -= len(line)
				}
				cursor := Cursor{Seq: entry.Seq, Hash: entry.Hash, File: f.number, Offset: offset}
				found = append(found, Found{Entry: entry, Line: string(text), Cursor: cursor})
			}
			offset += int64(len(line))
		}
		if file.Close(); !errors.Is(err, io.EOF) {
			return found, err
		}
		offset = 0
	}
	return found, nil
}

// Holds reports whether an entry with this hash is in the chain's files, and returns its number.
func Holds(dir, hash string) (seq int64, isThere bool, err error) {
	entries, _, err := latest(chainFiles(dir), 1, []byte(hashField+hash), func(e Entry) bool { return e.Hash == hash })
	if len(entries) == 0 {
		return 0, false, err
	}
	return entries[0].Seq, true, err
}
