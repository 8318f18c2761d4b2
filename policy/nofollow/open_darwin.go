package nofollow

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func openPath(path string, flags int) (int, error) {
	return openAt(unix.AT_FDCWD, path, flags|unix.O_NOFOLLOW_ANY, 0)
}

func renameExclusive(fromDir int, from string, toDir int, to string) error {
	return unix.RenameatxNp(fromDir, from, toDir, to, unix.RENAME_EXCL)
}

func renameExchange(dir int, a, b string) error {
	return unix.RenameatxNp(dir, a, dir, b, unix.RENAME_SWAP)
}

// OpenForWriting is false on macOS, where the answer would take a look at every handle of every process.
func OpenForWriting(*os.File) bool { return false }

// Exclude returns errors.ErrUnsupported, since macOS has no way to make the opens of other programs wait.
func Exclude(*os.File) error { return errors.ErrUnsupported }

// Admit has no Exclude to end.
func Admit(*os.File) {}
