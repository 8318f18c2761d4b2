package intercept

import (
	"bytes"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// A place is what a call names. The caller closes its Dir.
type place struct {
	nofollow.Located
	zone ZoneKind
	// mustBeFolder says that the path ended with a slash.
	mustBeFolder bool
}

// An unnamedError says that a call names an open file which has no path, such as a pipe or a removed file.
type unnamedError struct {
	// handle is a path in /proc that leads to it.
	handle string
}

func (*unnamedError) Error() string { return "the file has no name" }

// unlessLast turns an unnamedError into ENOENT if the path goes on from there: nothing is in a folder that is removed.
func unlessLast(err error, isLast bool) error {
	if _, isUnnamed := errors.AsType[*unnamedError](err); isUnnamed && !isLast {
		return unix.ENOENT
	}
	return err
}

// A lookup says how a call treats the end of its path.
type lookup struct {
	followsLink bool
	// onlyReads has the place found through the fence's own mounts, even in an allowed folder.
	onlyReads bool
}

// readMemory fills a buffer from where an argument points, and returns how much it could read.
func (r *request) readMemory(argument int, into []byte) int {
	local := []unix.Iovec{{Base: &into[0], Len: uint64(len(into))}}
	remote := []unix.RemoteIovec{{Base: uintptr(r.argument(argument)), Len: len(into)}}
	got, _ := unix.ProcessVMReadv(int(r.thread), local, remote, 0)
	return max(got, 0)
}

// text returns the string that an argument points to.
func (r *request) text(argument int) (string, error) {
	const usualLength = 256
	for _, size := range []int{usualLength, len(r.buffer)} {
		got := r.readMemory(argument, r.buffer[:size])
		if end := bytes.IndexByte(r.buffer[:got], 0); end >= 0 {
			return string(r.buffer[:end]), nil
		}
		if got < size {
			return "", unix.EFAULT
		}
	}
	return "", unix.ENAMETOOLONG
}

// ownFolder returns the thread's folder in this process's /proc.
func (r *request) ownFolder() string { return "/proc/" + strconv.Itoa(int(r.thread)) }

// readHandle returns the path of the open file behind a link in /proc.
func (r *request) readHandle(handle string) (string, error) {
	length, err := unix.Readlink(handle, r.buffer[:])
	if errors.Is(err, unix.ENOENT) {
		return "", unix.EBADF
	}
	if err != nil {
		return "", err
	}
	target := string(r.buffer[:length])
	if !strings.HasPrefix(target, "/") {
		return "", &unnamedError{handle: handle}
	}
	var stat unix.Stat_t
	if strings.HasSuffix(target, " (deleted)") && unix.Stat(handle, &stat) == nil && stat.Nlink == 0 {
		return "", &unnamedError{handle: handle}
	}
	return target, nil
}

// start returns the path of the folder or the file that a call gives by its descriptor, or else the working directory.
func (r *request) start(argument int) (string, error) {
	if argument == absent || int32(r.argument(argument)) == unix.AT_FDCWD {
		return r.readHandle(r.ownFolder() + "/cwd")
	}
	return r.readHandle(r.ownFolder() + "/fd/" + strconv.Itoa(int(int32(r.argument(argument)))))
}

// find returns the place that a path names for the calling thread. folder is the argument that it is relative to.
func (r *request) find(folder int, given string, how lookup) (found place, err error) {
	start := "/"
	if !strings.HasPrefix(given, "/") {
		if start, err = r.start(folder); err != nil {
			return place{}, unlessLast(err, given == "")
		}
	}
	mustBeFolder := strings.HasSuffix(given, "/") || path.Base(given) == "." && given != ""
	// Without a link on the way, a path means what it says. A .. after a name hides whether that name is one.
	err = unix.ELOOP
	if !climbsAfterName(given) {
		found, err = r.locate(path.Join(start, given), how)
	}
	if err == nil && found.IsLink() && how.followsLink {
		found.Dir.Close()
		err = unix.ELOOP
	}
	if errors.Is(err, unix.ELOOP) {
		var resolved string
		if resolved, err = r.followLinks(start, given, how.followsLink); err == nil {
			found, err = r.locate(resolved, how)
		} else {
			found = place{zone: r.zoneOf(resolved)}
		}
	}
	found.mustBeFolder = mustBeFolder
	return found, err
}

// zoneOf returns the kind of the innermost zone that holds a path.
func (l *Listener) zoneOf(name string) ZoneKind {
	var innermost Zone
	for _, zone := range l.Zones {
		if len(zone.Path) >= len(innermost.Path) && policy.Within(zone.Path, name) {
			innermost = zone
		}
	}
	return innermost.Kind
}

// locate looks up a clean path, and fails with ELOOP if a link is on the way. With any error, the zone is still set.
func (r *request) locate(name string, how lookup) (found place, err error) {
	root := r.View
	found.zone = r.zoneOf(name)
	if found.zone == Supervised && !how.onlyReads {
		root = r.host // A file can be moved to the undo store only within one mount.
	}
	found.Located, err = nofollow.LocateIn(root, name)
	found.Path = name
	return found, err
}

// followLinks returns the path that given leads to from start, name by name. Only its last name may be missing.
// With an error, it returns the path at which that arose.
func (r *request) followLinks(start, given string, followsLast bool) (string, error) {
	const maxLinks = 40
	at, links := start, 0
	for names := namesIn(given); len(names) > 0; {
		if names[0] == ".." {
			if _, err := r.readLink(at + "/."); errors.Is(err, unix.ENOTDIR) {
				return at, err
			}
		}
		next := path.Join(at, names[0])
		names = names[1:]
		if len(names) == 0 && !followsLast {
			return next, nil
		}
		target, err := r.readLink(next)
		switch {
		case errors.Is(err, unix.EINVAL), errors.Is(err, unix.ENOENT) && len(names) == 0: // It is no link.
			at = next
			continue
		case err != nil:
			return next, unlessLast(err, len(names) == 0)
		case links == maxLinks:
			return next, unix.ELOOP
		case strings.HasPrefix(target, "/"):
			at = "/"
		}
		links++
		names = append(namesIn(target), names...)
	}
	return at, nil
}

// namesIn returns the names that a path is made of.
func namesIn(given string) []string {
	return slices.DeleteFunc(strings.Split(given, "/"), func(name string) bool { return name == "" || name == "." })
}

// readLink returns the target of a link as the calling thread would find it.
func (r *request) readLink(name string) (string, error) {
	for _, self := range []string{"/proc/self", "/proc/thread-self"} {
		if name == self {
			return "", unix.EINVAL // It would lead to this process, so it counts as a folder.
		}
		if policy.Within(self, name) {
			return r.readHandle(r.ownFolder() + name[len(self):])
		}
	}
	length, err := unix.Readlinkat(r.View, "."+name, r.buffer[:])
	return string(r.buffer[:max(length, 0)]), err
}

// climbsAfterName reports whether a path has a .. anywhere but at its start.
func climbsAfterName(given string) bool {
	for strings.HasPrefix(given, "../") {
		given = given[len("../"):]
	}
	return strings.Contains(given, "/../") || strings.HasSuffix(given, "/..")
}
