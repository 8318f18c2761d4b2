package intercept

import (
	"errors"
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Landlock does not judge a change of a file's mode, owner or times. So these calls never go on: the Listener makes
// each change itself, or refuses it.

func setMode(r *request) error {
	mode := uint32(r.argument(r.layout.value))
	call := &Call{Op: SetMode, Mode: fs.FileMode(mode).Perm()}
	return r.changeMetadata(call, func(file string) error { return unix.Chmod(file, mode) })
}

func setOwner(r *request) error {
	user, group := int32(r.argument(r.layout.value)), int32(r.argument(r.layout.value+1))
	return r.changeMetadata(
		&Call{Op: Touch},
		func(file string) error { return unix.Chown(file, int(user), int(group)) },
	)
}

// setTimes sets a file's times to the two that the argument points to, or to now if that is null.
func setTimes(r *request) error {
	var times []unix.Timespec
	if r.argument(r.layout.value) != 0 {
		var given [2]unix.Timespec
		into := unsafe.Slice((*byte)(unsafe.Pointer(&given)), unsafe.Sizeof(given))
		if r.readMemory(r.layout.value, into) < len(into) {
			return unix.EFAULT
		}
		times = given[:]
	}
	return r.changeMetadata(&Call{Op: Touch}, func(file string) error {
		return unix.UtimesNanoAt(unix.AT_FDCWD, file, times, 0)
	})
}

// changeMetadata has change called with a path that leads to the very file which the call names, if that may be
// changed.
func (r *request) changeMetadata(call *Call, change func(file string) error) error {
	at, err := r.findForMetadata()
	if unnamed, isUnnamed := errors.AsType[*unnamedError](err); isUnnamed {
		return changeUnnamed(unnamed.handle, change)
	}
	if err != nil {
		return err
	}
	defer at.Dir.Close()
	switch {
	case at.Exists && at.mustBeFolder && !at.Mode.IsDir():
		return unix.ENOTDIR
	case !at.Exists && at.zone != Supervised: // A Supervisor may have a stand-in for it.
		return unix.ENOENT
	case at.zone == Outside, at.zone == Readable:
		return unix.EACCES
	}
	call.At = at.Located
	call.Do = func() error {
		fd, err := unix.Openat(at.Dir.FD(), at.Name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		return change(handlePath(fd))
	}
	call.DoOn = func(standIn *os.File) error { return change(handlePath(int(standIn.Fd()))) }
	return r.submit(at.zone, call)
}

// findForMetadata returns the place of the file that a call names by a path or by a descriptor.
func (r *request) findForMetadata() (place, error) {
	given := ""
	if r.layout.path != absent && r.argument(r.layout.path) != 0 {
		var err error
		if given, err = r.text(r.layout.path); err != nil {
			return place{}, err
		}
		if given == "" && r.callFlags()&unix.AT_EMPTY_PATH == 0 {
			return place{}, unix.ENOENT
		}
	}
	return r.find(
		r.layout.folder,
		given,
		lookup{followsLink: given != "" && r.callFlags()&unix.AT_SYMLINK_NOFOLLOW == 0},
	)
}

// changeUnnamed changes an open file that has no name, and so is nobody's but the command's.
func changeUnnamed(handle string, change func(file string) error) error {
	fd, err := unix.Open(handle, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	// The command may have put another file behind its descriptor by now.
	var stat unix.Stat_t
	name, err := os.Readlink(handlePath(fd))
	if err != nil || unix.Fstat(fd, &stat) != nil || (name[0] == '/' && stat.Nlink > 0) {
		return errAgain
	}
	return change(handlePath(fd))
}
