package nofollow

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// openPath opens an absolute path, and fails if any part of it is a link. It tries openat2 first, which is one call.
func openPath(path string, flags int) (int, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_NOFOLLOW), Resolve: unix.RESOLVE_NO_SYMLINKS}
	if fd, err := unix.Openat2(unix.AT_FDCWD, path, &how); err == nil {
		return fd, nil
	}
	return openNameByName(path, flags)
}

// openNameByName opens each folder of an absolute path from the one before it. Unlike openat2, this tells why an open
// fails, and works on every kernel and under every seccomp profile.
func openNameByName(path string, flags int) (int, error) {
	const passThrough = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	dir := unix.AT_FDCWD
	rest := path // The first name keeps its leading slash.
	for {
		name, mode := rest, flags|unix.O_NOFOLLOW
		slash := strings.IndexByte(rest[1:], '/')
		isLast := slash < 0
		if !isLast {
			name, mode = rest[:slash+1], passThrough
		}
		fd, err := openAt(dir, name, mode, 0)
		if dir != unix.AT_FDCWD {
			unix.Close(dir)
		}
		if err != nil || isLast {
			return fd, err
		}
		dir = fd
		rest = rest[len(name)+1:]
	}
}

// renameExclusive renames, and fails if the new name is taken.
func renameExclusive(fromDir int, from string, toDir int, to string) error {
	return unix.Renameat2(fromDir, from, toDir, to, unix.RENAME_NOREPLACE)
}

// renameExchange swaps two names in a folder in one step.
func renameExchange(dir int, a, b string) error {
	return unix.Renameat2(dir, a, dir, b, unix.RENAME_EXCHANGE)
}

// OpenForWriting reports whether any process is known to have a file open for writing. The handle that is passed
// must be open only for reading. The system does not tell for another user's file, or on a network drive.
func OpenForWriting(file *os.File) bool {
	err := setLease(file, unix.F_RDLCK) // The kernel refuses a read lease while there is a writer.
	if err == nil {
		Admit(file)
	}
	return errors.Is(err, unix.EAGAIN) && !onNetworkDrive(file)
}

// Exclude makes every other open of a file wait until Admit is called. It fails if the file has any other handle,
// even one of this process, and with errors.ErrUnsupported where the system cannot do it at all.
func Exclude(file *os.File) error {
	err := setLease(file, unix.F_WRLCK)
	if err != nil && (!errors.Is(err, unix.EAGAIN) || onNetworkDrive(file)) {
		return errors.ErrUnsupported
	}
	return err
}

// Admit ends an Exclude, so that other programs can open the file again.
func Admit(file *os.File) { _ = setLease(file, unix.F_UNLCK) }

// setLease takes or releases a lease on a file, as fcntl(2) describes under F_SETLEASE.
func setLease(file *os.File, kind int) error {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, kind)
	return err
}

// onNetworkDrive reports whether a file is on NFS or SMB, where a lease is refused merely because the server has not
// granted one.
func onNetworkDrive(file *os.File) bool {
	var drive unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &drive) != nil {
		return false
	}
	switch uint32(drive.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return true
	}
	return false
}

// lookupFlags open a folder in order to use the names in it, which needs no right to list it.
const lookupFlags = unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC

// Clone returns false, since on Linux an ordinary copy shares the blocks wherever it can.
func (*Dir) Clone(*os.File, string) bool { return false }

// FD returns the descriptor of d, which is valid until Close.
func (d *Dir) FD() int { return d.fd }

// LocateIn is Locate for a path as it is seen from another root folder, given by its descriptor. If a link is on the
// way, it fails with ELOOP.
func LocateIn(root int, path string) (Located, error) {
	how := unix.OpenHow{Flags: lookupFlags, Resolve: unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_IN_ROOT}
	folder := filepath.Dir(path)
	fd, err := unix.Openat2(root, folder, &how)
	if err != nil {
		return Located{}, err
	}
	return lookUp(&Dir{path: folder, fd: fd}, path)
}

func flagsOf(*unix.Stat_t) uint32 { return 0 }
