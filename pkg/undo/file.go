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
	replaced bool
}

// openFile lets admit refuse the file by its size before it is read.
func openFile(path string, admit func(size int64) error) (*File, error) {
	dir, name, err := nofollow.OpenParent(path)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, dir: dir, name: name}
	if f.handle, f.info, err = dir.Open(name, os.O_RDONLY); err != nil {
		dir.Close()
		return nil, err
	}
	f.stamp = f.info.Stamp()
	if err = admit(f.info.Size); err == nil {
		f.Data = make([]byte, f.info.Size)
		_, err = io.ReadFull(f.handle, f.Data)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = fmt.Errorf("%q could not be read: %w", path, errRaced)
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func anySize(int64) error { return nil }

func (f *File) close() {
	f.dir.Close()
	if f.replaced {
		go f.handle.Close() // this frees the old blocks, which the reply need not wait for
	} else {
		f.handle.Close()
	}
}

// Open reads a file. All names of one file give the same File.
func (tx *Tx) Open(path string) (*File, error) {
	return tx.open(path, func(size int64) error { return tx.store.policy.CheckSize(path, size) })
}

func (tx *Tx) open(path string, admit func(size int64) error) (*File, error) {
	if err := tx.store.policy.CheckWrite(path, false); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(tx.files, func(f *File) bool { return f.Path == path }); i >= 0 {
		return tx.files[i], nil
	}
	file, err := openFile(path, admit)
	if err != nil {
		return nil, err
	}
	for _, other := range tx.files {
		if file.isSame(other) {
			file.close()
			return other, nil
		}
	}
	tx.files = append(tx.files, file)
	return file, nil
}

func (f *File) isSame(other *File) bool {
	if f.info.Inode != 0 {
		return f.info.ID() == other.info.ID()
	}
	if f.info.Size != other.info.Size { // Windows has to be asked, so few are
		return false
	}
	a, errA := f.handle.Stat()
	b, errB := other.handle.Stat()
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// isAsRead reports whether the file behind a handle still has the content of f. It reads it only if holds, which is
// a method of the Stamp of f, cannot prove that.
func (f *File) isAsRead(handle *os.File, holds func(nofollow.Info) bool) bool {
	const piece = 64 << 10
	now, err := nofollow.Describe(handle)
	if err != nil || now.Size != f.info.Size {
		return false
	}
	if holds(now) {
		return true
	}
	buffer, offset := make([]byte, min(len(f.Data), piece)), int64(0)
	for wanted := range slices.Chunk(f.Data, piece) {
		n, _ := handle.ReadAt(buffer[:len(wanted)], offset) // A short read fails the comparison.
		if !bytes.Equal(buffer[:n], wanted) {
			return false
		}
		offset += int64(n)
	}
	return true
}
