//go:build unix

package statefile

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// lockFile locks an open file without waiting, and returns its identity for isAt.
func lockFile(file *os.File) (fs.FileInfo, error) {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR) {
		return nil, errTaken
	}
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	// A file that was removed after it was opened excludes nobody. Some drives count no links at all.
	if info.Sys().(*syscall.Stat_t).Nlink == 0 && !isAt(info, file.Name()) {
		return nil, errTaken
	}
	return info, nil
}

// unlockFile is needed before Close, because a child that is being started shares the open file for a moment.
func unlockFile(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // It fails only on a file that is closed.
}

// isAt reports whether path still leads to the file with this identity.
func isAt(identity fs.FileInfo, path string) bool {
	now, err := os.Stat(path)
	return err == nil && os.SameFile(identity, now)
}

// removeUnlocked closes the file. It holds the lock while it removes the file, so that nobody else does.
func removeUnlocked(file *os.File) bool {
	defer file.Close()
	if _, err := lockFile(file); err != nil {
		return false
	}
	defer unlockFile(file)
	return os.Remove(file.Name()) == nil
}
