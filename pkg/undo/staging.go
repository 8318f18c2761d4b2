package undo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
)

// A Staged is a copy under a temporary name near its destination. It is made without the store's lock, so that a long
// copy holds up no other change.
type Staged struct {
	path        string // Where the copy is now.
	destination string
	fingerprint string

	// note is a file in the store that holds path, so that Recover can erase the copy if this process dies. The
	// process holds lock for as long as it needs the copy.
	note string
	lock *flock.Flock
}

// stagingDir returns the folder of the store that holds the notes and locks of staged copies.
func (s *Store) stagingDir() string { return filepath.Join(s.dir, "staging") }

// noteLock returns the lock that belongs to a staged copy's note.
func noteLock(note string) *flock.Flock {
	return flock.New(strings.TrimSuffix(note, ".path")+".lock", flock.SetPermissions(statefile.FileMode))
}

// StageCopy copies a file or a folder for Tx.Adopt. The caller must Discard the result, adopted or not.
func (s *Store) StageCopy(ctx context.Context, from, to string, progress func(bytes int64)) (*Staged, error) {
	path, err := stagingPath(to)
	if err != nil {
		return nil, err
	}
	_ = s.sweepStaging() // What cannot be erased now is tried again by the next copy.
	note := filepath.Join(s.stagingDir(), filepath.Base(path)+".path")
	staged := &Staged{path: path, destination: to, note: note, lock: noteLock(note)}
	if err := os.MkdirAll(s.stagingDir(), statefile.FolderMode); err != nil {
		return nil, storeError(err)
	}
	if err := errors.Join(staged.lock.Lock(), os.WriteFile(staged.note, []byte(path), statefile.FileMode)); err != nil {
		return nil, errors.Join(storeError(err), staged.Discard())
	}
	copier := fstree.Copier{Progress: progress, Check: func(node fstree.Node) error {
		if err := s.checkHidden(node, from); err != nil {
			return err
		}
		return s.checkNode(node, to)
	}}
	_, err = copier.Copy(ctx, from, path)
	if err == nil {
		s.reached("copy staged")
		staged.fingerprint, err = fstree.Fingerprint(ctx, path)
	}
	if err != nil {
		return nil, errors.Join(stepError(&step{Path: to}, err), staged.Discard())
	}
	return staged, nil
}

// Discard erases the copy unless it was adopted.
func (st *Staged) Discard() error {
	err := fstree.Remove(st.path)
	if err == nil {
		err = ignoreMissing(os.Remove(st.note))
	}
	return errors.Join(err, st.lock.Unlock(), ignoreMissing(os.Remove(st.lock.Path())))
}

// stagingFiles returns the notes and locks of the copies that are being made, or that a killed process left.
func (s *Store) stagingFiles() []fs.DirEntry {
	entries, _ := os.ReadDir(s.stagingDir()) // The folder is absent until the first copy.
	return entries
}

// sweepStaging erases the copies that killed processes left, with their notes and locks.
func (s *Store) sweepStaging() (err error) {
	const lockedWithin = time.Minute
	for _, entry := range s.stagingFiles() {
		name, isLock := strings.CutSuffix(entry.Name(), ".lock")
		note := filepath.Join(s.stagingDir(), strings.TrimSuffix(name, ".path")+".path")
		if isLock {
			// A new lock may be one that its maker has yet to take. If it has a note, it goes with that.
			if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < lockedWithin {
				continue
			}
		}
		leftover := &Staged{note: note, lock: noteLock(note)}
		if free, _ := leftover.lock.TryLock(); !free {
			continue
		}
		path, _ := os.ReadFile(note)
		leftover.path = string(path)
		if filepath.Base(leftover.path)+".path" != filepath.Base(note) {
			leftover.path = note // The process was killed before it had copied anything.
		}
		err = errors.Join(err, leftover.Discard())
	}
	return err
}
