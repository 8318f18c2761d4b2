package ondisk

import (
	"errors"
	"os"
	"runtime"
	"syscall"
	"time"
)

// Patiently runs a rename or a removal, and on Windows tries again for two seconds while another program holds the
// file. A virus scanner, the indexer and our own readers all do that for a moment.
func Patiently(do func() error) error {
	const accessDenied, sharingViolation = syscall.Errno(5), syscall.Errno(32)
	const patience, longestPause = 2 * time.Second, 100 * time.Millisecond
	for began, pause := time.Now(), time.Millisecond; ; pause = min(2*pause, longestPause) {
		err := do()
		isHeld := runtime.GOOS == "windows" && (errors.Is(err, accessDenied) || errors.Is(err, sharingViolation))
		if !isHeld || time.Since(began) > patience {
			return err
		}
		time.Sleep(pause)
	}
}

// Rename is os.Rename, done Patiently.
func Rename(from, to string) error { return Patiently(func() error { return os.Rename(from, to) }) }
