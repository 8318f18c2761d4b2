//go:build unix

package nofollow

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Replaceable reports whether a new file, renamed over this one, could pass for
// it. It could not if the file has other names, is a mount of its own, belongs
// to someone else, or is being written by another program. The file must be
// open for reading only.
func (d *Dir) Replaceable(file *os.File, info Info) bool {
	folder, err := d.Describe()
	if err != nil || info.Links > 1 || folder.Device != info.Device || OpenForWriting(file) {
		return false
	}
	if user := os.Geteuid(); user == 0 || user != info.UID {
		return user == 0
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
		_ = unix.Fremovexattr(target, accessList) // one inherited from the folder
	}
	for _, name := range names {
		value, err := sized(func(into []byte) (int, error) { return unix.Fgetxattr(source, name, into) })
		if err == nil {
			err = supported(unix.Fsetxattr(target, name, value, 0))
		}
		// The system sets its own labels, and lets no one else.
		if err != nil && !strings.HasPrefix(name, "security.") && !strings.HasPrefix(name, "com.apple.") {
			return pathError("copy the attribute "+name+" of", from.Name(), err)
		}
	}
	if made, err := Describe(to); err != nil || made.Mode == info.Mode {
		return err
	}
	return supported(to.Chmod(info.Mode))
}

func attributeNames(fd int) []string {
	list, _ := sized(func(into []byte) (int, error) { return unix.Flistxattr(fd, into) })
	return strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 })
}

// sized calls get once for the size and once for the value.
func sized(get func(into []byte) (int, error)) ([]byte, error) {
	size, err := get(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	value := make([]byte, size)
	if size, err = get(value); err != nil {
		return nil, err
	}
	return value[:size], nil
}
