package undo

import (
	"errors"
	"io"
	"os"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// writeInPlace changes the bytes of the file itself. Where the system allows it, other programs that open the file
// wait meanwhile. One that has it open already cannot be held up, so what it appends is moved to follow the new text.
func (s *Store) writeInPlace(st *step) error {
	f := st.file
	hasWriter := nofollow.OpenForWriting(f.handle)
	file, _, err := f.dir.Open(f.name, os.O_RDWR)
	if err != nil {
		return racedIfMissing(err)
	}
	defer file.Close()
	f.handle.Close() // Exclude works only on a file's one handle.

	willCut := len(st.data) < len(f.Data)
	excluded := !st.appends(f.Data) && excludeOthers(file, hasWriter, willCut)
	err = s.overwrite(st, file, excluded)
	if excluded {
		nofollow.Admit(file)
	}
	if err != nil {
		return err
	}
	return file.Sync()
}

// excludeOthers reports whether it could make other programs wait for a file. It gives those that have it open some
// time to finish. Nothing can protect a line that is appended at the instant when a file is cut, so before a cut
// that time is longer: a program that is still writing then changes the file, and the cut is not made.
func excludeOthers(file *os.File, hasWriter, willCut bool) (excluded bool) {
	timeout := 5 * time.Millisecond
	if willCut {
		timeout = 100 * time.Millisecond
	}
	pollFor(timeout, func() bool {
		err := nofollow.Exclude(file)
		excluded = err == nil
		return excluded || (errors.Is(err, errors.ErrUnsupported) && !hasWriter)
	})
	return excluded
}

// overwrite writes the changed part of a rewrite into the open file, or returns errRaced if the file is no longer as it
// was read. excluded says that no other program can have the file open meanwhile.
func (s *Store) overwrite(st *step, file *os.File, excluded bool) error {
	f := st.file
	now, err := nofollow.Describe(file)
	if err != nil {
		return err
	}
	if f.stamp.Differs(now.Stamp()) || !f.isAsRead(file, f.stamp.Holds) {
		return errRaced
	}
	s.reached("about to write in place")
	oldSize, newSize := int64(len(f.Data)), int64(len(st.data))
	var appended []byte // What other programs appended before the file grew.
	if newSize > oldSize && !excluded {
		// The file grows by an append, which no other append can overlap.
		at, err := f.extend(st.data[oldSize:])
		if err != nil || st.appends(f.Data) {
			return err
		}
		appended, err = readRange(file, oldSize, at)
		if err != nil {
			return err
		}
	}
	if _, err := file.WriteAt(st.data[st.Head:len(st.data)-st.Tail], int64(st.Head)); err != nil {
		return err
	}
	if _, err := file.WriteAt(appended, newSize); err != nil {
		return err
	}
	s.reached("written in place")
	if newSize < oldSize {
		return shrink(file, oldSize, newSize)
	}
	return nil
}

// extend appends to the file that was read, and returns the offset at which the data landed.
func (f *File) extend(data []byte) (at int64, err error) {
	file, now, err := f.dir.Open(f.name, os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return 0, racedIfMissing(err)
	}
	defer file.Close()
	if now.ID() != f.info.ID() {
		return 0, errRaced
	}
	if _, err := file.Write(data); err != nil {
		return 0, err
	}
	end, err := file.Seek(0, io.SeekCurrent)
	return end - int64(len(data)), err
}

// shrink removes the bytes from newSize to oldSize, and keeps whatever has been appended after them.
func shrink(file *os.File, oldSize, newSize int64) error {
	for {
		now, err := nofollow.Describe(file)
		if err != nil {
			return err
		}
		if now.Size <= oldSize {
			return file.Truncate(newSize)
		}
		appended, err := readRange(file, oldSize, now.Size)
		if err != nil {
			return err
		}
		if _, err := file.WriteAt(appended, newSize); err != nil {
			return err
		}
		oldSize = now.Size
		newSize += int64(len(appended))
	}
}

// readRange returns the bytes of a file from the offset start up to the offset end.
func readRange(file *os.File, start, end int64) ([]byte, error) {
	data := make([]byte, max(end-start, 0))
	_, err := file.ReadAt(data, start)
	return data, err
}
