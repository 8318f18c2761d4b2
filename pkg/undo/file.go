package undo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// A File is an existing file, read for a change.
type File struct {
	Path string
	// Data must not be changed.
	Data []byte

	dir      *nofollow.Dir
	name     string
	handle   *os.File
	info     nofollow.Info
	stamp    nofollow.Stamp
	replaced bool // Another file has taken its name, so closing the handle frees its blocks.
}

// openFile reads the file at path, and keeps it and its folder open until File.close. checkSize may refuse the file
// before it is read.
func openFile(path string, checkSize func(size int64) error) (*File, error) {
	dir, name, err := nofollow.OpenParent(path)
	if err != nil {
		return nil, err
	}
	handle, info, err := dir.Open(name, os.O_RDONLY)
	if err != nil {
		dir.Close()
		return nil, err
	}
	f := &File{Path: path, dir: dir, name: name, handle: handle, info: info, stamp: info.Stamp()}
	if err := f.read(checkSize); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// read fills in Data. A file that has shrunk since it was opened is reported with errRaced.
func (f *File) read(checkSize func(size int64) error) error {
	if err := checkSize(f.info.Size); err != nil {
		return err
	}
	f.Data = make([]byte, f.info.Size)
	_, err := io.ReadFull(f.handle, f.Data)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fmt.Errorf("%q could not be read: %w", f.Path, errRaced)
	}
	return err
}

// anySize is the size check for openFile that accepts every file.
func anySize(int64) error { return nil }

// close releases the handles of the file and of its folder.
func (f *File) close() {
	f.dir.Close()
	if f.replaced {
		go f.handle.Close() // The reply need not wait for the old blocks to be freed.
	} else {
		f.handle.Close()
	}
}

// Open reads a file that the policy lets the caller change. All names of one file return the same File.
func (tx *Tx) Open(path string) (*File, error) {
	return tx.open(path, func(size int64) error { return tx.store.policy.CheckSize(path, size) })
}

// open is like Open, with checkSize in place of the policy's limit on the size.
func (tx *Tx) open(path string, checkSize func(size int64) error) (*File, error) {
	if err := tx.store.policy.CheckWrite(path, false); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(tx.files, func(f *File) bool { return f.Path == path }); i >= 0 {
		return tx.files[i], nil
	}
	file, err := openFile(path, checkSize)
	if err != nil {
		return nil, err
	}
	for _, other := range tx.files {
		if file.isSameFile(other) {
			file.close()
			return other, nil
		}
	}
	tx.files = append(tx.files, file)
	return file, nil
}

// isSameFile reports whether two Files are names of one file.
func (f *File) isSameFile(other *File) bool {
	if f.info.Inode != 0 {
		return f.info.ID() == other.info.ID()
	}
	if f.info.Size != other.info.Size { // On Windows the comparison takes system calls, which this spares most files.
		return false
	}
	a, errA := f.handle.Stat()
	b, errB := other.handle.Stat()
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// isAsRead reports whether the file behind a handle still has the content of f. It reads the file only if holds, which
// is a method of the Stamp of f, cannot prove that.
func (f *File) isAsRead(handle *os.File, holds func(nofollow.Info) bool) bool {
	const chunkSize = 64 << 10
	now, err := nofollow.Describe(handle)
	if err != nil || now.Size != f.info.Size {
		return false
	}
	if holds(now) {
		return true
	}
	buffer := make([]byte, min(len(f.Data), chunkSize))
	var offset int64
	for wanted := range slices.Chunk(f.Data, chunkSize) {
		n, _ := handle.ReadAt(buffer[:len(wanted)], offset) // A short read fails the comparison.
		if !bytes.Equal(buffer[:n], wanted) {
			return false
		}
		offset += int64(n)
	}
	return true
}
