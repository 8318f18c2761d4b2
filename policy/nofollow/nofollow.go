// Package nofollow opens files and folders without following any link.
//
// The policy resolves a requested path to one that holds no links and checks
// that. Opening it here closes the gap between the check and the use: if a
// link is swapped in meanwhile, the open fails and goes nowhere else. os.Root
// alone would follow such a link to a denied file inside the same root.
//
// Start with Open for a file, and OpenDir for a folder. The methods of a Dir take a single name, never a path.
package nofollow

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

var (
	// ErrLink reports a link where the checked path had none.
	ErrLink = errors.New("a link is in the way, or the path changed during the call")
	// ErrFolder reports a folder where a file is needed.
	ErrFolder = errors.New("is a folder")
	// ErrSpecial reports a FIFO, socket or device.
	ErrSpecial = errors.New("is a pipe, socket or device, not a file")
)

// Info describes a file, or a link itself. Windows fills in the first three fields and the last.
type Info struct {
	Mode    fs.FileMode
	Size    int64
	ModTime time.Time

	// Changed is when the content or the metadata last changed, in nanoseconds. No program can set it.
	Changed              int64
	Links, Device, Inode uint64
	UID, GID             int
	// Holes is how many bytes of Size take no room on the disk, as in a sparse file.
	Holes int64
	// IsPlaceholder says that the content is only in the cloud.
	IsPlaceholder bool
}

// IsLink reports whether this is a symbolic link or a Windows junction.
func (i Info) IsLink() bool { return i.Mode&fs.ModeSymlink != 0 }

// An ID is what all the names of one file have in common. It is zero on Windows.
type ID struct {
	Device uint64 `json:"device"`
	Inode  uint64 `json:"inode"`
}

// ID returns the identity of the file.
func (i Info) ID() ID { return ID{Device: i.Device, Inode: i.Inode} }

// Entry is one name in a folder, with the type bits of its mode.
type Entry struct {
	Name string
	Type fs.FileMode
}

// Path returns where the folder was when it was opened.
func (d *Dir) Path() string { return d.path }

// Join returns the path of a name in the folder.
func (d *Dir) Join(name string) string {
	if os.IsPathSeparator(d.path[len(d.path)-1]) {
		return d.path + name
	}
	return d.path + string(filepath.Separator) + name
}

// OpenParent opens the folder that holds path, and returns it with the last name of path.
func OpenParent(path string) (dir *Dir, name string, err error) {
	dir, err = OpenDir(filepath.Dir(path))
	return dir, filepath.Base(path), err
}

// InParent opens the folder that holds path, calls do with it and the last name of path, and closes it.
func InParent(path string, do func(dir *Dir, name string) error) error {
	dir, name, err := OpenParent(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return do(dir, name)
}

// Stat describes what is at a clean absolute path. The last name may be a link, which is then described itself.
func Stat(path string) (info Info, err error) {
	if filepath.Dir(path) == path {
		root, err := os.Stat(path)
		if err != nil {
			return Info{}, err
		}
		return Info{Mode: root.Mode(), ModTime: root.ModTime()}, nil
	}
	err = InParent(path, func(dir *Dir, name string) (err error) {
		info, err = dir.Stat(name)
		return err
	})
	return info, err
}

// regularOnly returns an open file with its Info if it is a regular file. It closes and refuses anything else.
func regularOnly(file *os.File) (*os.File, Info, error) {
	info, err := Describe(file)
	switch {
	case err != nil:
	case info.Mode.IsDir():
		err = pathError("open", file.Name(), ErrFolder)
	case !info.Mode.IsRegular():
		err = pathError("open", file.Name(), ErrSpecial)
	default:
		return file, info, nil
	}
	file.Close()
	return nil, Info{}, err
}

// pathError wraps err with the operation and the path. It returns nil if err is nil.
func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
