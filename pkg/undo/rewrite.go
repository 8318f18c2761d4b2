package undo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/text"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
	"github.com/drawbridge-mcp/drawbridge/policy/statefile"
)

// A File is an existing file, read for a change.
type File struct {
	Path string
	Data []byte

	dir      *nofollow.Dir
	name     string
	handle   *os.File
	info     nofollow.Info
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
		return f.info.Inode == other.info.Inode && f.info.Device == other.info.Device
	}
	if f.info.Size != other.info.Size { // Windows has to be asked, so few are
		return false
	}
	a, errA := f.handle.Stat()
	b, errB := other.handle.Stat()
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// Rewrite gives an opened file new content. Call it once for each file.
func (tx *Tx) Rewrite(file *File, data []byte) error {
	if err := tx.store.policy.CheckSize(file.Path, int64(len(data))); err != nil {
		return err
	}
	return tx.rewrite(file, data)
}

func (tx *Tx) rewrite(file *File, data []byte) error {
	const ownerWrite = 0o200
	if bytes.Equal(file.Data, data) {
		return nil
	}
	if file.info.Mode&ownerWrite == 0 { // a rename would get past the mode
		return fmt.Errorf("%q is marked read-only (mode %04o); the person can make it writable", file.Path, file.info.Mode.Perm())
	}
	st := &step{
		Op: opRewrite, Path: file.Path, Size: int64(len(data)), file: file, data: data,
		Before: audit.DigestOf(file.Data).SHA256, After: audit.DigestOf(data).SHA256,
	}
	st.Head, st.Tail = text.CommonEnds(file.Data, data)
	if st.appends(file.Data) || !file.dir.Replaceable(file.handle, file.info) {
		if len(data) != len(file.Data) {
			st.Tail = 0 // it shifts, so it is written too
		}
		st.New = &blob{data: data[st.Head : len(data)-st.Tail]}
		tx.cost += int64(len(st.New.data)) * 4 / 3
	}
	st.Old = &blob{data: file.Data[st.Head : len(file.Data)-st.Tail]}
	tx.cost += int64(len(st.Old.data)) + int64(min(len(st.Old.data), 64<<10))/3 // inline blobs are in base64
	tx.add(st)
	return nil
}

func (s *step) appends(before []byte) bool { return s.Head == len(before) && s.Head > 0 }
func (s *step) inPlace() bool              { return s.New != nil }

// stageRewrite writes the file that will be renamed over the old one.
func stageRewrite(st *step) error {
	if st.inPlace() {
		return nil
	}
	temp, err := st.file.dir.Create(st.Temp+".new", statefile.FileMode)
	if err != nil {
		return err
	}
	// The mode comes last, because a write or a new owner clears set-user-ID bits.
	if _, err = temp.Write(st.data); err == nil {
		err = errors.Join(nofollow.CopyOwner(temp, st.file.info), nofollow.CopyAttributes(temp, st.file.handle, st.file.info))
	}
	if err == nil {
		err = temp.Sync()
	}
	return errors.Join(err, temp.Close())
}

func (s *Store) applyRewrite(st *step) error {
	f := st.file
	if st.inPlace() {
		return s.writeInPlace(st)
	}
	now, err := f.dir.Stat(f.name)
	if err != nil {
		return err
	}
	if !f.info.Unchanged(now) {
		return errRaced
	}
	if err := f.dir.Replace(st.Temp+".new", f.name); err != nil {
		return err
	}
	f.replaced = true
	if err := f.dir.Sync(); err != nil {
		return err
	}
	return f.carryOverAppended()
}

// carryOverAppended saves what a program added to the old file just as it was replaced.
func (f *File) carryOverAppended() error {
	old, err := nofollow.Describe(f.handle)
	if err != nil || old.Size <= f.info.Size {
		return err
	}
	current, _, err := f.dir.Open(f.name, os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return err
	}
	added, err := io.ReadAll(io.NewSectionReader(f.handle, f.info.Size, old.Size-f.info.Size))
	return errors.Join(err, statefile.Fill(current, added))
}

func (s *Store) writeInPlace(st *step) error {
	f, flag := st.file, os.O_WRONLY
	if st.appends(f.Data) {
		flag |= os.O_APPEND // so that a line which another program adds now is not overwritten
	}
	file, now, err := f.dir.Open(f.name, flag)
	if err != nil {
		return err
	}
	defer file.Close()
	if !f.info.Unchanged(now) {
		return errRaced
	}
	if _, err := file.Seek(int64(st.Head), io.SeekStart); err != nil {
		return err
	}
	if _, err := file.Write(st.data[st.Head : len(st.data)-st.Tail]); err != nil {
		return err
	}
	s.reached("written in place")
	if len(st.data) < len(f.Data) {
		if err := file.Truncate(int64(len(st.data))); err != nil {
			return err
		}
	}
	return file.Sync()
}

// previous gives the content before a rewrite, from the content after it or from a torn write of it.
func (s *Store) previous(st *step, current []byte) ([]byte, error) {
	old, err := s.loadBlob(st.Old)
	if err == nil && len(current) >= st.Head+st.Tail {
		before := slices.Concat(current[:st.Head], old, current[len(current)-st.Tail:])
		if audit.DigestOf(before).SHA256 == st.Before {
			return before, nil
		}
	}
	return nil, errors.Join(fmt.Errorf("the undo store's copy of %q is missing or damaged", st.Path), err)
}

// rewriteState tells how far a rewrite got, from the file's content.
func (s *Store) rewriteState(st *step, current []byte) state {
	switch audit.DigestOf(current).SHA256 {
	case st.Before:
		return notApplied
	case st.After:
		return applied
	}
	before, err := s.previous(st, current)
	if err != nil || !st.inPlace() {
		return overtaken
	}
	written, err := s.loadBlob(st.New)
	if err != nil || len(current) < min(len(before), int(st.Size)) || len(current) > max(len(before), int(st.Size)) {
		return overtaken
	}
	// Each byte of a torn write is the old one or the new one, or a zero where the file grew.
	for i, b := range current[st.Head : len(current)-st.Tail] {
		isOld := st.Head+i < len(before) && b == before[st.Head+i]
		isNew := i < len(written) && b == written[i]
		if isHole := b == 0 && st.Head+i >= len(before); !isOld && !isNew && !isHole {
			return overtaken
		}
	}
	return torn
}

// revertRewrite puts the old content back, unless someone has changed the file since.
func (s *Store) revertRewrite(st *step) error {
	file, err := openFile(st.Path, func(int64) error { return nil })
	if err != nil {
		return ignoreMissing(err)
	}
	defer file.close()
	if got := s.rewriteState(st, file.Data); got != applied && got != torn {
		return nil
	}
	back := *st
	if back.data, err = s.previous(st, file.Data); err != nil {
		return err
	}
	back.file = file
	if err := ignoreMissing(file.dir.Remove(st.Temp + ".new")); err != nil {
		return err
	}
	if err := stageRewrite(&back); err != nil {
		return err
	}
	return s.applyRewrite(&back)
}
