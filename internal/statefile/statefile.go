// Package statefile holds what the stores in DRAWBRIDGE_HOME have in common:
// privacy, a lock between processes, files that survive a crash, and the pruning of old ones.
package statefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
)

// Modes that keep state private to the user.
const (
	FileMode   fs.FileMode = 0o600
	FolderMode fs.FileMode = 0o700
)

// NoPolling is a flag for opening a regular file. It spares the four system calls with which os tries to poll one.
const NoPolling = syscall.O_NONBLOCK

// tempSuffix ends the name of a file that Replace is writing. Nobody else's file has it.
const tempSuffix = ".drawbridge-tmp"

// Replace puts data at path whole or not at all, and durably. If path is a link,
// its target is replaced. An existing file keeps its mode; a new one is private.
// It also removes the temporary files that a crash in an earlier Replace has left in that folder.
func Replace(path string, data []byte) error {
	path = linkTarget(path)
	if err := os.MkdirAll(filepath.Dir(path), FolderMode); err != nil {
		return err
	}
	Prune(filepath.Dir(path), ".*"+tempSuffix, Day)
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*"+tempSuffix)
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
	if err := ondisk.Rename(temp.Name(), path); err != nil {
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

// linkTarget returns the file that a link leads to, which need not exist. It returns any other path unchanged.
func linkTarget(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(path), target)
}
