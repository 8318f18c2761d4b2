package undo

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// Rewrite plans to give a file from Tx.Open new content. Call it at most once for each file.
func (tx *Tx) Rewrite(file *File, data []byte) error {
	if err := tx.store.policy.CheckSize(file.Path, int64(len(data))); err != nil {
		return err
	}
	return tx.rewrite(file, data)
}

// rewrite is like Rewrite without the policy's limit on the size, which must not prevent an undo.
func (tx *Tx) rewrite(file *File, data []byte) error {
	const ownerWrite = 0o200
	if bytes.Equal(file.Data, data) {
		return nil
	}
	if file.info.Mode&ownerWrite == 0 { // A rename would succeed in spite of the mode.
		return fmt.Errorf("%q is marked read-only (mode %04o); the person can make it writable",
			file.Path, file.info.Mode.Perm())
	}
	st := &step{
		Op:     opRewrite,
		Path:   file.Path,
		Size:   int64(len(data)),
		Before: audit.DigestOf(file.Data).SHA256,
		After:  audit.DigestOf(data).SHA256,
		file:   file,
		data:   data,
	}
	st.Head, st.Tail = textfile.CommonEnds(file.Data, data)
	_, noExchange := tx.store.noExchange.Load(file.info.Device)
	inPlace := noExchange || st.appends(file.Data) || !file.dir.Replaceable(file.handle, file.info)
	if inPlace {
		if len(data) != len(file.Data) {
			st.Tail = 0 // The tail shifts, so it is written too.
		}
		st.New = &blob{data: data[st.Head : len(data)-st.Tail]}
		tx.cost += int64(len(st.New.data)) * 4 / 3
	}
	st.Old = &blob{data: file.Data[st.Head : len(file.Data)-st.Tail]}
	oldSize := int64(len(st.Old.data))
	tx.cost += oldSize + min(oldSize, maxInlineBlob)/3 // An inline blob is in base64, which is a third longer.
	tx.add(st)
	return nil
}

// appends reports whether a rewrite only adds to the end of the content before, which is not empty.
func (s *step) appends(before []byte) bool { return s.Head == len(before) && s.Head > 0 }

// inPlace reports whether a rewrite writes into the file itself, and does not replace it with a new file.
func (s *step) inPlace() bool { return s.New != nil }

// stageRewrite writes the new file of a rewrite that needs one.
func stageRewrite(st *step) error {
	if st.inPlace() {
		return nil
	}
	return stageReplacement(st)
}

// applyRewrite gives the person's file its new content.
func (s *Store) applyRewrite(st *step) error {
	if st.inPlace() {
		return s.writeInPlace(st)
	}
	return s.replace(st)
}

// contentBefore returns a file's content before a rewrite, from its content after that or from a torn write.
func (s *Store) contentBefore(st *step, current []byte) ([]byte, error) {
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
	before, err := s.contentBefore(st, current)
	if err != nil || !st.inPlace() {
		return overtaken
	}
	written, err := s.loadBlob(st.New)
	if err != nil || !st.isTornWrite(current, before, written) {
		return overtaken
	}
	return torn
}

// isTornWrite reports whether current is what a write in place, of written over before, could leave if it stopped
// midway. Each byte is then the old one or the new one, or a zero where the file grew.
func (s *step) isTornWrite(current, before, written []byte) bool {
	if len(current) < min(len(before), int(s.Size)) || len(current) > max(len(before), int(s.Size)) {
		return false
	}
	for i, b := range current[s.Head : len(current)-s.Tail] {
		isOld := s.Head+i < len(before) && b == before[s.Head+i]
		isNew := i < len(written) && b == written[i]
		isHole := b == 0 && s.Head+i >= len(before)
		if !isOld && !isNew && !isHole {
			return false
		}
	}
	return true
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
	before, err := s.contentBefore(st, file.Data)
	if err != nil {
		return err
	}
	back := *st
	back.data = before
	back.file = file
	back.Temp = st.Temp + revertSuffix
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
