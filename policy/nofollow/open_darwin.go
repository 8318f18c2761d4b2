package nofollow

import (
	"os"

	"golang.org/x/sys/unix"
)

func openPath(path string, flags int) (int, error) {
	return openAt(unix.AT_FDCWD, path, flags|unix.O_NOFOLLOW_ANY, 0)
}

func renameExclusive(fromDir int, from string, toDir int, to string) error {
	return unix.RenameatxNp(fromDir, from, toDir, to, unix.RENAME_EXCL)
}

// openForWriting cannot be asked cheaply on macOS.
func openForWriting(*os.File) bool { return false }
