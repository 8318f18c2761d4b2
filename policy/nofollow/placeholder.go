package nofollow

import (
	"errors"
	"os"
	"runtime"
)

// ErrPlaceholder reports a file whose content is only in the cloud, as with iCloud or OneDrive.
var ErrPlaceholder = errors.New("is only in the cloud, and reading it would download it")

// hasPlaceholders says that this system tells of such files.
const hasPlaceholders = runtime.GOOS == "darwin" || runtime.GOOS == "windows"

// isPlaceholder reports whether a file's flags on macOS, or its attributes on Windows, mark it as one.
func isPlaceholder(system string, flags uint32) bool {
	const dataless, offline, recallOnOpen, recallOnDataAccess = 0x40000000, 0x1000, 0x40000, 0x400000
	if system == "windows" {
		return flags&(offline|recallOnOpen|recallOnDataAccess) != 0
	}
	return system == "darwin" && flags&dataless != 0
}

// CheckLocal returns ErrPlaceholder if reading a name in d would download it. Whatever reads all the files that it
// finds asks this first.
func (d *Dir) CheckLocal(name string) error {
	if !hasPlaceholders {
		return nil
	}
	if info, _ := d.Stat(name); info.IsPlaceholder { // The open says what else is wrong.
		return pathError("read", d.Join(name), ErrPlaceholder)
	}
	return nil
}

// OpenLocal opens a regular file in d for reading, unless that would download it.
func (d *Dir) OpenLocal(name string) (*os.File, Info, error) {
	if err := d.CheckLocal(name); err != nil {
		return nil, Info{}, err
	}
	return d.Open(name, os.O_RDONLY)
}

// OpenLocal is Dir.OpenLocal for a clean absolute path.
func OpenLocal(path string) (file *os.File, info Info, err error) {
	if !hasPlaceholders {
		return Open(path, os.O_RDONLY)
	}
	err = InParent(path, func(dir *Dir, name string) (err error) {
		file, info, err = dir.OpenLocal(name)
		return err
	})
	return file, info, err
}
