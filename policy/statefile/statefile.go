// Package statefile holds what the stores in DRAWBRIDGE_HOME have in common:
// privacy, a lock between processes, and files that survive a crash.
package statefile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// Modes that keep state private to the user.
const (
	FileMode   fs.FileMode = 0o600
	FolderMode fs.FileMode = 0o700
)

// Quick is a flag for opening a regular file. It spares the four system calls with which os tries to poll one.
const Quick = syscall.O_NONBLOCK

// A Lock excludes other goroutines and other processes. The system frees it when its holder dies.
type Lock struct {
	turn chan struct{}
	file *flock.Flock
}

// NewLock makes a lock. Its file and folder are created on first use.
func NewLock(path string) *Lock {
	return &Lock{turn: make(chan struct{}, 1), file: flock.New(path, flock.SetPermissions(FileMode), flock.SetFlag(os.O_CREATE|os.O_RDWR|Quick))}
}

// Acquire waits for the lock until ctx ends.
func (l *Lock) Acquire(ctx context.Context) error {
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	locked, err := l.file.TryLock()
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(filepath.Dir(l.file.Path()), FolderMode)
	}
	// Most waits are for a few writes, and some for a whole scan.
	for began := time.Now(); err == nil && !locked; {
		select {
		case <-time.After(min(200*time.Microsecond+time.Since(began)/100, 50*time.Millisecond)):
			locked, err = l.file.TryLock()
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		<-l.turn
	}
	return err
}

// Release frees the lock.
func (l *Lock) Release() {
	_ = l.file.Unlock() // fails only on a handle that is already closed
	<-l.turn
}

// Replace puts data at path whole or not at all, and durably. If path is a link,
// its target is replaced. An existing file keeps its mode; a new one is private.
func Replace(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if target, err := os.Readlink(path); err == nil && filepath.IsAbs(target) { // a link to a file that is yet to be
		path = target
	} else if err == nil {
		path = filepath.Join(filepath.Dir(path), target)
	}
	if err := os.MkdirAll(filepath.Dir(path), FolderMode); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if old, err := os.Stat(path); err == nil {
		_ = temp.Chmod(old.Mode()) // staying private is the safe failure
	}
	if err := Fill(temp, data); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return err
	}
	return SyncFolder(filepath.Dir(path))
}

// Fill writes data, puts it on disk and closes the file.
func Fill(file *os.File, data []byte) error {
	_, err := file.Write(data)
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// SyncFolder puts a folder's entries on disk.
func SyncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // NTFS journals its folders, and offers no way to flush one
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
