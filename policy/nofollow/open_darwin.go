package nofollow

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// openPath opens an absolute path, and fails if any part of it is a link.
func openPath(path string, flags int) (int, error) {
	return openAt(unix.AT_FDCWD, path, flags|unix.O_NOFOLLOW_ANY, 0)
}

// renameExclusive renames, and fails if the new name is taken.
func renameExclusive(fromDir int, from string, toDir int, to string) error {
	return unix.RenameatxNp(fromDir, from, toDir, to, unix.RENAME_EXCL)
}

// renameExchange swaps two names in a folder in one step.
func renameExchange(dir int, a, b string) error {
	return unix.RenameatxNp(dir, a, dir, b, unix.RENAME_SWAP)
}

// OpenForWriting returns false, since on macOS the answer would take a look at every handle of every process.
func OpenForWriting(*os.File) bool { return false }

// Exclude returns errors.ErrUnsupported, since macOS has no way to make the opens of other programs wait.
func Exclude(*os.File) error { return errors.ErrUnsupported }

// Admit does nothing, since Exclude never succeeds on macOS.
func Admit(*os.File) {}

// lookupFlags open a folder in order to use the names in it.
const lookupFlags = dirFlags

// Clone makes a new name in d for a copy of a file that shares its blocks, and reports whether it could.
func (d *Dir) Clone(source *os.File, name string) bool {
	return unix.Fclonefileat(int(source.Fd()), d.fd, name, 0) == nil
}

func flagsOf(stat *unix.Stat_t) uint32 { return stat.Flags }
