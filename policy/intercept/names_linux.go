package intercept

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// findPath returns the place that the path in an argument names.
func (r *request) findPath(folder, argument int, how lookup) (place, error) {
	given, err := r.text(argument)
	if err != nil {
		return place{}, err
	}
	if given == "" {
		return place{}, unix.ENOENT
	}
	return r.find(folder, given, how)
}

// withName calls do with the place of a name that a call makes, removes or renames.
func (r *request) withName(folder, argument int, do func(place) error) error {
	given, err := r.text(argument)
	if last := path.Base(given); err != nil || last == "." || last == ".." || strings.Trim(given, "/") == "" {
		return errGoOn
	}
	at, err := r.find(folder, given, lookup{})
	if err != nil {
		return at.failure(err)
	}
	defer at.Dir.Close()
	return do(at)
}

// isOurs reports whether the Listener makes the changes at a place.
func (p place) isOurs() bool { return p.zone == Supervised || p.zone == Served }

// failure returns the result of a call whose place could not be found. In an allowed folder the kernel must not try by
// itself: another command may have made the missing folder by then, and the kernel's refusal would be the wrong answer.
func (p place) failure(err error) error {
	if p.isOurs() {
		return err
	}
	return errGoOn
}

// withFreeName calls do with the place at which a call makes something, if that is the Listener's to do.
func (r *request) withFreeName(isFolder bool, do func(place) error) error {
	return r.withName(r.layout.folder, r.layout.path, func(at place) error {
		switch {
		case !at.isOurs():
			return errGoOn
		case at.Exists:
			return unix.EEXIST
		case at.mustBeFolder && !isFolder:
			return unix.ENOENT
		}
		return do(at)
	})
}

func makeFolder(r *request) error {
	return r.withFreeName(true, func(at place) error {
		mkdir := func(mode uint32) error { return unix.Mkdirat(at.Dir.FD(), at.Name, mode) }
		return r.submit(at.zone, &Call{Op: MakeFolder, At: at.Located, Do: func() error {
			return r.create(at, uint32(r.argument(r.layout.value)), r.umasks.of(int(r.thread)), mkdir)
		}})
	})
}

func makeNode(r *request) error {
	mode := uint32(r.argument(r.layout.value))
	if kind := mode & unix.S_IFMT; kind == unix.S_IFCHR || kind == unix.S_IFBLK {
		return unix.EPERM
	}
	return r.withFreeName(false, func(at place) error {
		mknod := func(mode uint32) error { return unix.Mknodat(at.Dir.FD(), at.Name, mode, 0) }
		return r.submit(at.zone, &Call{Op: MakeNode, At: at.Located, Do: func() error {
			return r.create(at, mode, r.umasks.of(int(r.thread)), mknod)
		}})
	})
}

func makeLink(r *request) error {
	target, err := r.text(r.layout.value)
	if err != nil {
		return errGoOn
	}
	return r.withFreeName(false, func(at place) error {
		return r.submit(at.zone, &Call{Op: MakeLink, At: at.Located, Target: target, Do: func() error {
			return at.Dir.Symlink(target, at.Name)
		}})
	})
}

func remove(r *request) error {
	wantsFolder := r.callFlags()&unix.AT_REMOVEDIR != 0
	return r.withName(r.layout.folder, r.layout.path, func(at place) error {
		switch {
		case !at.isOurs():
			return errGoOn
		case !at.Exists:
			return unix.ENOENT
		case at.Mode.IsDir() && !wantsFolder:
			return unix.EISDIR
		case !at.Mode.IsDir() && (wantsFolder || at.mustBeFolder):
			return unix.ENOTDIR
		}
		return r.submit(at.zone, &Call{Op: Remove, At: at.Located, Do: func() error {
			return unix.Unlinkat(at.Dir.FD(), at.Name, r.callFlags())
		}})
	})
}

func truncate(r *request) error {
	at, err := r.findPath(absent, r.layout.path, lookup{followsLink: true})
	if err != nil {
		return at.failure(err)
	}
	defer at.Dir.Close()
	switch {
	case !at.Exists:
		return at.failure(unix.ENOENT)
	case !at.isOurs() || !at.Mode.IsRegular() || at.mustBeFolder:
		return errGoOn
	}
	size := int64(r.argument(r.layout.value))
	return r.submit(at.zone, &Call{Op: Truncate, At: at.Located, Erases: size < at.Size, Do: func() error {
		file, _, err := at.Dir.Open(at.Name, unix.O_WRONLY)
		if err != nil {
			return err
		}
		return errors.Join(file.Truncate(size), file.Close())
	}})
}

// checkSameZone returns nil if the Listener can take a file from one place to the other. Between an allowed folder and
// any other, a program must copy, as it would between drives, so that all that it brings is seen.
func checkSameZone(from, to place) error {
	switch {
	case !from.isOurs() && !to.isOurs():
		return errGoOn
	case !from.Exists:
		return unix.ENOENT
	case from.zone != to.zone:
		return unix.EXDEV
	}
	return nil
}

func link(r *request) error {
	how := lookup{followsLink: r.callFlags()&unix.AT_SYMLINK_FOLLOW != 0}
	from, err := r.findPath(r.layout.folder, r.layout.path, how)
	if err != nil {
		return from.failure(err)
	}
	defer from.Dir.Close()
	return r.withName(r.layout.toFolder, r.layout.toPath, func(to place) error {
		switch err := checkSameZone(from, to); {
		case err != nil:
			return err
		case to.Exists:
			return unix.EEXIST
		case from.Mode.IsDir():
			return unix.EPERM
		case from.mustBeFolder, to.mustBeFolder:
			return unix.ENOTDIR
		}
		return r.submit(to.zone, &Call{Op: Link, At: from.Located, To: to.Located, Do: func() error {
			return from.Dir.Link(from.Name, to.Dir, to.Name)
		}})
	})
}

func rename(r *request) error {
	return r.withName(r.layout.folder, r.layout.path, func(from place) error {
		return r.withName(r.layout.toFolder, r.layout.toPath, func(to place) error {
			if err := checkSameZone(from, to); err != nil {
				return err
			}
			return r.renameInZone(from, to, r.callFlags())
		})
	})
}

// renameInZone has a rename made, unless it is bound to fail or to do nothing.
func (r *request) renameInZone(from, to place, flags int) error {
	call := &Call{Op: Rename, At: from.Located, To: to.Located, Do: func() error {
		if to.Exists {
			return unix.Renameat2(from.Dir.FD(), from.Name, to.Dir.FD(), to.Name, uint(flags))
		}
		err := from.Dir.Move(from.Name, to.Dir, to.Name)
		if errors.Is(err, fs.ErrExist) {
			return errAgain // What has just been saved there must be kept first.
		}
		return err
	}}
	switch {
	case flags != 0 && flags != unix.RENAME_NOREPLACE && flags != unix.RENAME_EXCHANGE:
		return unix.EINVAL
	case flags == unix.RENAME_NOREPLACE && to.Exists:
		return unix.EEXIST
	case flags == unix.RENAME_EXCHANGE && !to.Exists:
		return unix.ENOENT
	case !from.Mode.IsDir() && (from.mustBeFolder || to.mustBeFolder):
		return unix.ENOTDIR
	case to.Exists && from.ID() == to.ID():
		return call.Do() // It does nothing, or changes only the letter case.
	case flags == unix.RENAME_EXCHANGE:
		call.Op = Exchange
	case to.Exists && from.Mode.IsDir() && !to.Mode.IsDir():
		return unix.ENOTDIR
	case to.Exists && !from.Mode.IsDir() && to.Mode.IsDir():
		return unix.EISDIR
	}
	return r.submit(to.zone, call)
}
