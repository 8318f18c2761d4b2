//go:build unix

package nofollow

import (
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Replaceable reports whether a new file, renamed over this one, could pass for
// it. It could not if the file has other names, is a mount of its own, belongs
// to someone else, or is being written by another program. The file must be
// open for reading only.
func (d *Dir) Replaceable(file *os.File, info Info) bool {
	if runtime.GOOS == "darwin" { // It cannot tell of writers, and a new file would lose the ACL, flags and birth date.
		return false
	}
	folder, err := d.Describe()
	if err != nil || info.Links > 1 || folder.Device != info.Device || OpenForWriting(file) {
		return false
	}
	user := os.Geteuid()
	if user == 0 {
		return true // Root can give the new file any owner.
	}
	if user != info.UID {
		return false
	}
	groups, _ := os.Getgroups()
	return info.GID == os.Getegid() || slices.Contains(groups, info.GID)
}

// CopyOwner gives a new file the owner and group in info.
func CopyOwner(to *os.File, info Info) error {
	made, err := Describe(to)
	if err != nil || (made.UID == info.UID && made.GID == info.GID) {
		return err
	}
	return to.Chown(info.UID, info.GID)
}

// CopyAttributes gives a new file the mode and extended attributes of another.
// On Linux these include its access list.
func CopyAttributes(to, from *os.File, info Info) error {
	const accessList = "system.posix_acl_access"
	source, target := int(from.Fd()), int(to.Fd())
	names := attributeNames(source)
	if !slices.Contains(names, accessList) {
		_ = unix.Fremovexattr(target, accessList) // The new file may have inherited one from its folder.
	}
	for _, name := range names {
		value, err := readSized(func(into []byte) (int, error) { return unix.Fgetxattr(source, name, into) })
		if err == nil {
			err = ignoreUnsupported(unix.Fsetxattr(target, name, value, 0))
		}
		if err != nil && !isSystemAttribute(name) {
			return pathError("copy the attribute "+name+" of", from.Name(), err)
		}
	}
	if made, err := Describe(to); err != nil || made.Mode == info.Mode {
		return err
	}
	return ignoreUnsupported(to.Chmod(info.Mode))
}

// isSystemAttribute reports whether an attribute is a label that the system sets itself, and lets no one else set.
func isSystemAttribute(name string) bool {
	return strings.HasPrefix(name, "security.") || strings.HasPrefix(name, "com.apple.")
}

// attributeNames returns the names of a file's extended attributes, or none if they cannot be listed.
func attributeNames(fd int) []string {
	list, _ := readSized(func(into []byte) (int, error) { return unix.Flistxattr(fd, into) })
	return strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 })
}

// readSized returns a value of unknown size. It calls get once with no buffer, for the size, and once for the value.
func readSized(get func(into []byte) (int, error)) ([]byte, error) {
	size, err := get(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	value := make([]byte, size)
	size, err = get(value)
	if err != nil {
		return nil, err
	}
	return value[:size], nil
}
