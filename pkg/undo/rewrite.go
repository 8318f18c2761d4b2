package undo

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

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
		return fmt.Errorf(
			"%q is marked read-only (mode %04o); the person can make it writable",
			file.Path,
			file.info.Mode.Perm(),
		)
	}
	st := &step{
		Op: opRewrite, Path: file.Path, Size: int64(len(data)), file: file, data: data,
		Before: audit.DigestOf(file.Data).SHA256, After: audit.DigestOf(data).SHA256,
	}
	st.Head, st.Tail = textfile.CommonEnds(file.Data, data)
	_, noExchange := tx.store.noExchange.Load(file.info.Device)
	if noExchange || st.appends(file.Data) || !file.dir.Replaceable(file.handle, file.info) {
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

func stageRewrite(st *step) error {
	if st.inPlace() {
		return nil
	}
	return stageReplacement(st)
}

func (s *Store) applyRewrite(st *step) error {
	if st.inPlace() {
		return s.writeInPlace(st)
	}
	return s.replace(st)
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

// revertSuffix sets the temporary file of a rollback apart from that of the step itself.
const revertSuffix = "-back"

// revertRewrite puts the old content back, unless someone has changed the file since.
func (s *Store) revertRewrite(st *step) error {
	if err := s.settleReplacement(st); err != nil {
		return err
	}
	file, err := openFile(st.Path, anySize)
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
	back.file, back.Temp = file, st.Temp+revertSuffix
	if err := stageRewrite(&back); err != nil {
		return err
	}
	err = s.applyRewrite(&back)
	if errors.Is(err, errNoExchange) {
		back.Tail = 0
		return s.writeInPlace(&back)
	}
	return err
}
