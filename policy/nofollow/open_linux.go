package nofollow

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// openPath tries one system call. If that fails it goes a name at a time, which tells
// why, and works on every kernel and under every seccomp profile.
func openPath(path string, flags int) (int, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_NOFOLLOW), Resolve: unix.RESOLVE_NO_SYMLINKS}
	if fd, err := unix.Openat2(unix.AT_FDCWD, path, &how); err == nil {
		return fd, nil
	}
	const through = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	dir, start := unix.AT_FDCWD, 0 // the first name keeps its leading slash
	for {
		name, mode := path[start:], flags|unix.O_NOFOLLOW
		slash := strings.IndexByte(name[1:], '/')
		if slash >= 0 {
			name, mode = name[:slash+1], through
		}
		fd, err := openAt(dir, name, mode, 0)
		if dir != unix.AT_FDCWD {
			unix.Close(dir)
		}
		if err != nil || slash < 0 {
			return fd, err
		}
		dir, start = fd, start+len(name)+1
	}
}

func renameExclusive(fromDir int, from string, toDir int, to string) error {
	return unix.Renameat2(fromDir, from, toDir, to, unix.RENAME_NOREPLACE)
}

// openForWriting reports whether any process can write through a handle on
// file, which must itself be open only for reading. The kernel refuses a read
// lease in just that case.
func openForWriting(file *os.File) bool {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	}
	return err == unix.EAGAIN //nolint:errorlint // a bare errno
}
