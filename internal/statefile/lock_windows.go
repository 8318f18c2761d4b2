package statefile

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// lockFile locks the first byte of an open file without waiting. It returns no identity, since isAt needs none.
func lockFile(file *os.File) (fs.FileInfo, error) {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) || errors.Is(err, windows.ERROR_IO_PENDING) {
		return nil, errTaken
	}
	return nil, err
}

func unlockFile(file *os.File) {
	_ = windows.UnlockFileEx(windows.Handle(file.Fd()), 0, 1, 0, &windows.Overlapped{}) // Close frees it too, later.
}

// isAt is always true, because Windows lets nobody delete or move a file that Go has open, or a folder above it.
func isAt(fs.FileInfo, string) bool { return true }

// removeUnlocked closes the file. Windows refuses to remove a file that a holder has open.
func removeUnlocked(file *os.File) bool {
	file.Close()
	return os.Remove(file.Name()) == nil
}
