package statefile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrGone says that a file in use is no longer at its path, as when the state folder is deleted or moved.
var ErrGone = errors.New("was deleted or replaced while it was in use")

// A Lock excludes other goroutines and other processes. The system frees it when its holder dies.
type Lock struct {
	path string
	turn chan struct{}

	// These belong to the goroutine that has the turn.
	file     *os.File
	identity fs.FileInfo
	waiter   waiter
}

// NewLock returns the lock of the file at path. The file and its folder are created on first use.
func NewLock(path string) *Lock {
	return &Lock{
		path:   path,
		turn:   make(chan struct{}, 1),
		waiter: waiter{path: path, findHolder: func() Holder { return lockHolder(path) }},
	}
}

// Acquire waits for the lock until ctx ends. It does not wait for a holder that is suspended.
// When another process is in the way, the error is a *HeldError.
func (l *Lock) Acquire(ctx context.Context) error {
	if err := l.takeTurn(ctx); err != nil {
		return err
	}
	err := l.waiter.await(ctx, l.try)
	if err != nil {
		<-l.turn
	}
	return err
}

// takeTurn waits until no other goroutine has the lock. It takes a free turn even if ctx has ended, so that such a
// context means "try once".
func (l *Lock) takeTurn(ctx context.Context) error {
	select {
	case l.turn <- struct{}{}:
		return nil
	default:
	}
	select {
	case l.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// try takes the lock if it is free. It opens the file anew each time, so a waiter follows a folder that has been made
// again.
func (l *Lock) try() (locked bool, err error) {
	file, err := l.open()
	if err != nil {
		return false, err
	}
	l.identity, err = lockFile(file)
	if errors.Is(err, errTaken) {
		return false, file.Close()
	}
	if err != nil {
		file.Close()
		return false, fmt.Errorf("%s cannot be locked: %w", l.path, err)
	}
	l.file = file
	signLock(file)
	return true, nil
}

// errTaken is lockFile's answer when it is worth trying again.
var errTaken = errors.New("the lock is taken")

// open opens the lock's file, and creates it and its folder if they are missing.
func (l *Lock) open() (*os.File, error) {
	const flags = os.O_CREATE | os.O_RDWR | NoPolling
	file, err := os.OpenFile(l.path, flags, FileMode)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := os.MkdirAll(filepath.Dir(l.path), FolderMode); err != nil {
		return nil, err
	}
	return os.OpenFile(l.path, flags, FileMode)
}

// Check returns ErrGone if the held lock's file is no longer at its path. Another process can then lock a new file
// there. A holder that opens its files and then passes Check knows that they are the ones which its lock guards.
func (l *Lock) Check() error {
	if !isAt(l.identity, l.path) {
		return fmt.Errorf("%s %w", filepath.Dir(l.path), ErrGone)
	}
	return nil
}

// Release frees the lock.
func (l *Lock) Release() {
	unlockFile(l.file)
	l.file.Close()
	<-l.turn
}

// RemoveLock removes a lock's file unless the lock is held, and reports whether the file is gone.
func RemoveLock(path string) bool {
	file, err := os.OpenFile(path, os.O_RDWR|NoPolling, 0)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return removeUnlocked(file)
}
