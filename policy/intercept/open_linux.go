package intercept

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// WriteFlags are those of which any one makes an open a change.
const WriteFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

const executable = 0o111

// open opens a file for the command.
func open(r *request) error {
	flags := r.callFlags()
	isExclusive := flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
	how := lookup{followsLink: flags&unix.O_NOFOLLOW == 0 && !isExclusive, onlyReads: flags&WriteFlags == 0}
	if flags&unix.O_PATH != 0 {
		return errGoOn
	}
	at, err := r.findPath(r.layout.folder, r.layout.path, how)
	if at.Dir != nil {
		defer at.Dir.Close()
	}
	isAllowed := at.zone == Readable || at.zone == Supervised
	switch {
	case isAllowed && r.IsDenied != nil && r.IsDenied(at.Path):
		return unix.EACCES
	case how.onlyReads && isAllowed:
		return r.openToRead(at, flags, err)
	case how.onlyReads, !at.isOurs():
		return errGoOn
	case err != nil:
		return err
	case flags&unix.O_TMPFILE == unix.O_TMPFILE:
		return unix.EOPNOTSUPP // Programs then make a file with a name.
	case at.mustBeFolder && flags&unix.O_CREAT != 0, at.Mode.IsDir() && !isExclusive:
		return unix.EISDIR
	case at.Exists && isExclusive:
		return unix.EEXIST
	case !at.Exists && flags&unix.O_CREAT == 0:
		return unix.ENOENT
	case at.IsLink():
		return unix.ELOOP
	case at.mustBeFolder, flags&unix.O_DIRECTORY != 0:
		return unix.ENOTDIR
	case at.Mode&fs.ModeIrregular != 0:
		return r.openPipe(at, flags)
	}
	return r.openToWrite(at, flags)
}

// openToRead opens a file or a folder in an allowed folder. The kernel would do it too, but by then something denied
// may be at the path. findErr is the error from looking the path up.
func (r *request) openToRead(at place, flags int, findErr error) error {
	switch {
	case findErr != nil:
		return findErr
	case at.Mode&fs.ModeIrregular != 0:
		return errGoOn // A pipe would make this thread wait.
	case at.mustBeFolder:
		flags |= unix.O_DIRECTORY
	}
	name := at.Name
	if at.Path == "/" {
		name = "."
	}
	fd, err := unix.Openat(at.Dir.FD(), name, flags|unix.O_NOFOLLOW|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return r.giveFile(fd, flags, false)
}

// openToWrite has a regular file opened or made.
func (r *request) openToWrite(at place, flags int) error {
	fd, mode := -1, uint32(r.argument(r.layout.value))
	const ownFlags = unix.O_NOFOLLOW | unix.O_NOCTTY | unix.O_CLOEXEC
	call := &Call{Op: Open, At: at.Located, Mode: at.Mode, Erases: flags&unix.O_TRUNC != 0}
	call.Do = func() (err error) {
		if fd, err = unix.Openat(at.Dir.FD(), at.Name, flags&^unix.O_CREAT|ownFlags, 0); errors.Is(err, unix.ENOENT) {
			return errAgain
		}
		return err
	}
	if !at.Exists {
		umask := r.umasks.of(int(r.thread))
		call.Mode = fs.FileMode(mode &^ umask).Perm()
		call.Do = func() error {
			return r.create(at, mode, umask, func(mode uint32) (err error) {
				fd, err = unix.Openat(at.Dir.FD(), at.Name, flags|unix.O_EXCL|ownFlags, mode)
				if errors.Is(err, unix.EEXIST) {
					return errAgain
				}
				return err
			})
		}
	}
	call.DoOn = func(standIn *os.File) (err error) {
		const dropped = unix.O_CREAT | unix.O_EXCL | unix.O_NOFOLLOW | unix.O_DIRECT
		fd, err = unix.Open(handlePath(int(standIn.Fd())), flags&^dropped|unix.O_CLOEXEC, 0)
		return err
	}
	if err := r.submit(at.zone, call); err != nil {
		if fd >= 0 {
			unix.Close(fd)
		}
		return err
	}
	return r.giveFile(fd, flags, call.Mode&executable != 0)
}

// openPipe opens a named pipe for writing. Where the command would wait for a reader, the call waits and not this
// thread.
func (r *request) openPipe(at place, flags int) error {
	const retryAfter = 2 * time.Millisecond
	var stat unix.Stat_t
	err := unix.Fstatat(at.Dir.FD(), at.Name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	if err != nil || stat.Mode&unix.S_IFMT != unix.S_IFIFO || !r.isWaiting() {
		return errGoOn
	}
	const ownFlags = unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	fd, err := unix.Openat(at.Dir.FD(), at.Name, flags&^(unix.O_CREAT|unix.O_TRUNC)|ownFlags, 0)
	if errors.Is(err, unix.ENXIO) && flags&unix.O_NONBLOCK == 0 {
		waited := make(chan struct{})
		time.AfterFunc(retryAfter, func() { close(waited) })
		return Later(waited)
	}
	if err != nil {
		return err
	}
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFIFO {
		unix.Close(fd)
		return errAgain
	}
	_ = unix.SetNonblock(fd, flags&unix.O_NONBLOCK != 0)
	return r.giveFile(fd, flags, false)
}
