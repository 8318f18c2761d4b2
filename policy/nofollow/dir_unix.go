//go:build unix

package nofollow

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	dirFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC
	// O_NONBLOCK keeps the open of a FIFO from waiting for its other end.
	fileFlags = unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
)

// A Dir is an open folder. Its methods are safe for concurrent use, except List.
type Dir struct {
	path string
	fd   int
	// owner is an os.File that takes fd over when a method first needs one. A walk that only checks a folder does not.
	owner *os.File
	// handOver decides once whether fd passes to owner or is closed directly.
	handOver sync.Once
}

// OpenDir opens the folder at a clean absolute path. It fails if any part of the path is a link.
func OpenDir(path string) (*Dir, error) {
	fd, err := openPath(path, dirFlags)
	return newDir(path, fd, err)
}

// openForLookup is OpenDir for a caller that only uses the names in the folder.
func openForLookup(path string) (*Dir, error) {
	fd, err := openPath(path, lookupFlags)
	return newDir(path, fd, err)
}

// Open opens and describes the regular file at a clean absolute path. It fails if any part of the path is a link.
func Open(path string, flag int) (*os.File, Info, error) {
	fd, err := openPath(path, flag|fileFlags)
	return newFile(path, fd, err)
}

// Sub opens a folder in d.
func (d *Dir) Sub(name string) (*Dir, error) {
	fd, err := openAt(d.fd, name, dirFlags|unix.O_NOFOLLOW, 0)
	return newDir(d.Join(name), fd, err)
}

// Open opens a regular file in d.
func (d *Dir) Open(name string, flag int) (*os.File, Info, error) {
	fd, err := openAt(d.fd, name, flag|fileFlags|unix.O_NOFOLLOW, 0)
	return newFile(d.Join(name), fd, err)
}

// Create makes a file in d and opens it for writing. It fails if the name is taken, even by a link.
func (d *Dir) Create(name string, perm fs.FileMode) (*os.File, error) {
	fd, err := openAt(d.fd, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, uint32(perm.Perm()))
	if err != nil {
		return nil, pathError("create a file in", d.path, err)
	}
	return os.NewFile(uintptr(fd), d.Join(name)), nil
}

// List returns the entries of d in no particular order, without a stat for each.
func (d *Dir) List() ([]Entry, error) {
	if _, err := d.file().Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	found, err := d.file().ReadDir(-1)
	entries := make([]Entry, len(found))
	for i, entry := range found {
		entries[i] = Entry{Name: entry.Name(), Type: entry.Type()}
	}
	return entries, err
}

// Stat describes a name in d. For a link, it describes the link itself.
func (d *Dir) Stat(name string) (Info, error) {
	var stat unix.Stat_t
	err := retryInterrupted(func() error { return unix.Fstatat(d.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	if err != nil {
		return Info{}, pathError("stat", d.Join(name), err)
	}
	return infoOf(&stat), nil
}

// Mkdir makes a folder in d.
func (d *Dir) Mkdir(name string, perm fs.FileMode) error {
	err := retryInterrupted(func() error { return unix.Mkdirat(d.fd, name, uint32(perm.Perm())) })
	return pathError("create a folder in", d.path, err)
}

// Remove deletes a file or a link.
func (d *Dir) Remove(name string) error {
	return pathError("remove", d.Join(name), retryInterrupted(func() error { return unix.Unlinkat(d.fd, name, 0) }))
}

// Rmdir deletes an empty folder in d.
func (d *Dir) Rmdir(name string) error {
	err := retryInterrupted(func() error { return unix.Unlinkat(d.fd, name, unix.AT_REMOVEDIR) })
	return pathError("remove", d.Join(name), err)
}

// Symlink makes a link in d.
func (d *Dir) Symlink(target, name string) error {
	return pathError("link", d.Join(name), retryInterrupted(func() error { return unix.Symlinkat(target, d.fd, name) }))
}

// Readlink returns the target of a link in d.
func (d *Dir) Readlink(name string) (string, error) {
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(d.fd, name, target)
	if err != nil {
		return "", pathError("read the link", d.Join(name), err)
	}
	return string(target[:n]), nil
}

// Replace renames a file within d, replacing whatever has the new name.
func (d *Dir) Replace(name, newName string) error {
	err := retryInterrupted(func() error { return unix.Renameat(d.fd, name, d.fd, newName) })
	return pathError("replace", d.Join(newName), err)
}

// Move renames something in d into the folder to. It fails with fs.ErrExist if the new name is taken.
func (d *Dir) Move(name string, to *Dir, newName string) error {
	err := retryInterrupted(func() error { return renameExclusive(d.fd, name, to.fd, newName) })
	if lacksRenameFlag(err) {
		// NFS and WSL's shared drives have no exclusive rename.
		if _, statErr := to.Stat(newName); statErr == nil {
			err = unix.EEXIST
		} else {
			err = unix.Renameat(d.fd, name, to.fd, newName)
		}
	}
	return pathError("move", d.Join(name), err)
}

// Exchange swaps two names in d in one step. It returns errors.ErrUnsupported if the file system cannot.
func (d *Dir) Exchange(name, other string) error {
	err := retryInterrupted(func() error { return renameExchange(d.fd, name, other) })
	if lacksRenameFlag(err) {
		return errors.ErrUnsupported
	}
	return pathError("replace", d.Join(other), err)
}

// lacksRenameFlag reports whether a rename failed because the system does not know its exclusive or exchange flag.
func lacksRenameFlag(err error) bool {
	return errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOTSUP) || errors.Is(err, unix.ENOSYS)
}

// Link makes a hard link in the folder to, for a file in d.
func (d *Dir) Link(name string, to *Dir, newName string) error {
	err := retryInterrupted(func() error { return unix.Linkat(d.fd, name, to.fd, newName, 0) })
	return pathError("link", to.Join(newName), err)
}

// NextData returns the first stretch of a file, at or after offset, that is not a hole. Where the file system cannot
// tell, that is all the rest. The stretch is empty if only a hole is left. NextData moves the file's position.
func NextData(file *os.File, offset, size int64) (start, end int64) {
	start, err := file.Seek(offset, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		return size, size
	}
	if err == nil {
		end, err = file.Seek(start, unix.SEEK_HOLE)
	}
	if err != nil || end <= start {
		return offset, size
	}
	return min(start, size), min(end, size)
}

// SetModTime sets the modification time of a name in d.
func (d *Dir) SetModTime(name string, at time.Time) error {
	stamp := unix.NsecToTimespec(at.UnixNano())
	err := unix.UtimesNanoAt(d.fd, name, []unix.Timespec{stamp, stamp}, unix.AT_SYMLINK_NOFOLLOW)
	return pathError("set the time of", d.Join(name), err)
}

// SetMode sets the mode of a name in d that is no link.
func (d *Dir) SetMode(name string, mode fs.FileMode) error {
	bits := uint32(mode.Perm())
	for flag, bit := range specialBits {
		if mode&flag != 0 {
			bits |= bit
		}
	}
	err := unix.Fchmodat(d.fd, name, bits, unix.AT_SYMLINK_NOFOLLOW)
	if errors.Is(err, unix.EOPNOTSUPP) { // Linux has that flag only from 6.6 on.
		if info, statErr := d.Stat(name); statErr == nil && !info.IsLink() {
			err = unix.Fchmodat(d.fd, name, bits, 0)
		}
	}
	return pathError("set the mode of", d.Join(name), ignoreUnsupported(err))
}

// specialBits has the system's bit for each part of a mode that is neither a type nor a permission.
var specialBits = map[fs.FileMode]uint32{
	fs.ModeSetuid: unix.S_ISUID, fs.ModeSetgid: unix.S_ISGID, fs.ModeSticky: unix.S_ISVTX,
}

// Chmod sets the mode of d itself.
func (d *Dir) Chmod(mode fs.FileMode) error { return ignoreUnsupported(d.file().Chmod(mode)) }

// Sync puts the folder's entries on disk.
func (d *Dir) Sync() error { return ignoreUnsupported(d.file().Sync()) }

// Close releases the handle.
func (d *Dir) Close() (err error) {
	d.handOver.Do(func() { err = unix.Close(d.fd) })
	if d.owner != nil {
		return d.owner.Close()
	}
	return err
}

// file returns the folder as an os.File, which owns the descriptor from then on.
func (d *Dir) file() *os.File {
	d.handOver.Do(func() { d.owner = os.NewFile(uintptr(d.fd), d.path) })
	return d.owner
}

// Describe describes d itself.
func (d *Dir) Describe() (Info, error) { return describe(d.fd, d.path) }

// Describe describes an open file.
func Describe(file *os.File) (Info, error) { return describe(int(file.Fd()), file.Name()) }

// describe returns the Info of an open descriptor. The path is only for the error.
func describe(fd int, path string) (Info, error) {
	var stat unix.Stat_t
	if err := retryInterrupted(func() error { return unix.Fstat(fd, &stat) }); err != nil {
		return Info{}, pathError("stat", path, err)
	}
	return infoOf(&stat), nil
}

// Flush hands a file's data to the drive. On macOS that is far cheaper than
// File.Sync, and one later Sync empties the drive's cache for all such files.
func Flush(file *os.File) error {
	return pathError("sync", file.Name(), retryInterrupted(func() error { return unix.Fsync(int(file.Fd())) }))
}

// CrossesDevices reports whether Move failed because its ends are on different file systems.
func CrossesDevices(err error) bool { return errors.Is(err, unix.EXDEV) }

// ignoreUnsupported drops the error of a file system that lacks the operation altogether.
func ignoreUnsupported(err error) error {
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINVAL) {
		return nil
	}
	return err
}

// openAt is openat(2) that waits briefly for a file on which a lease is held, and reports a link as ErrLink.
func openAt(dir int, name string, flags int, perm uint32) (fd int, err error) {
	open := func() (err error) {
		fd, err = unix.Openat(dir, name, flags, perm)
		return err
	}
	err = retryInterrupted(open)
	// With O_NONBLOCK an open fails, and does not wait, while a program holds the file as Exclude does.
	for wait := time.Millisecond; errors.Is(err, unix.EWOULDBLOCK) && wait < time.Second; wait *= 2 {
		time.Sleep(wait)
		err = retryInterrupted(open)
	}
	if errors.Is(err, unix.ELOOP) {
		err = ErrLink
	}
	return fd, err
}

// newDir turns the result of an open into a Dir, or into an error that names the path.
func newDir(path string, fd int, err error) (*Dir, error) {
	if err != nil {
		return nil, pathError("open", path, err)
	}
	return &Dir{path: path, fd: fd}, nil
}

// newFile turns the result of an open into a regular file and its Info, or into an error that names the path.
func newFile(path string, fd int, err error) (*os.File, Info, error) {
	if errors.Is(err, unix.EISDIR) {
		err = ErrFolder
	}
	if err != nil {
		return nil, Info{}, pathError("open", path, err)
	}
	return regularOnly(os.NewFile(uintptr(fd), path))
}

// retryInterrupted repeats a call that a signal interrupted, as happens on network file systems.
func retryInterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// infoOf converts the system's description of a file to an Info.
//
//nolint:unconvert // The widths of these fields differ between systems.
func infoOf(stat *unix.Stat_t) Info {
	const blockSize = 512
	mode := fs.FileMode(stat.Mode & 0o777)
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	if stat.Mode&unix.S_ISUID != 0 {
		mode |= fs.ModeSetuid
	}
	if stat.Mode&unix.S_ISGID != 0 {
		mode |= fs.ModeSetgid
	}
	if stat.Mode&unix.S_ISVTX != 0 {
		mode |= fs.ModeSticky
	}
	return Info{
		Mode:          mode,
		Size:          stat.Size,
		ModTime:       time.Unix(stat.Mtim.Unix()),
		Changed:       stat.Ctim.Nano(),
		Links:         uint64(stat.Nlink),
		Device:        uint64(stat.Dev),
		Inode:         stat.Ino,
		UID:           int(stat.Uid),
		GID:           int(stat.Gid),
		Holes:         max(stat.Size-stat.Blocks*blockSize, 0),
		IsPlaceholder: isPlaceholder(runtime.GOOS, flagsOf(stat)),
	}
}
