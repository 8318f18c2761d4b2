package nofollow

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
)

// A Dir is an open folder. Windows has no open that refuses links, so each handle is asked afterwards where it is.
type Dir struct {
	path string
	root *os.Root
}

// OpenDir opens the folder at a clean absolute path. It fails if any part of the path is a link.
func OpenDir(path string) (*Dir, error) {
	root, err := os.OpenRoot(path)
	return newDir(path, root, err)
}

// openForLookup is OpenDir for a caller that only uses the names in the folder.
func openForLookup(path string) (*Dir, error) { return OpenDir(path) }

// Clone returns false, since Windows clones only on a Dev Drive, and through a call of its own.
func (*Dir) Clone(*os.File, string) bool { return false }

// SetMode sets the mode of a name in d, of which Windows knows only whether it can be written.
func (d *Dir) SetMode(name string, mode fs.FileMode) error { return d.root.Chmod(name, mode) }

// Open opens and describes the regular file at a clean absolute path. It fails if any part of the path is a link.
func Open(path string, flag int) (file *os.File, info Info, err error) {
	err = InParent(path, func(dir *Dir, name string) (err error) {
		file, info, err = dir.Open(name, flag)
		return err
	})
	return file, info, err
}

// Sub opens a folder in d.
func (d *Dir) Sub(name string) (*Dir, error) {
	root, err := d.root.OpenRoot(name)
	return newDir(d.Join(name), root, err)
}

// Open opens a regular file in d.
func (d *Dir) Open(name string, flag int) (*os.File, Info, error) {
	file, err := d.root.OpenFile(name, flag, 0)
	if errors.Is(err, syscall.EISDIR) {
		err = pathError("open", d.Join(name), ErrFolder)
	}
	if err != nil {
		return nil, Info{}, err
	}
	if err := checkLocation(file, d.Join(name)); err != nil {
		file.Close()
		return nil, Info{}, err
	}
	return regularOnly(file)
}

// Create makes a file in d and opens it for writing. It fails if the name is taken.
func (d *Dir) Create(name string, perm fs.FileMode) (*os.File, error) {
	return d.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm.Perm())
}

// List returns the entries of d in no particular order.
func (d *Dir) List() ([]Entry, error) {
	self, err := d.root.Open(".")
	if err != nil {
		return nil, err
	}
	defer self.Close()
	found, err := self.ReadDir(-1)
	entries := make([]Entry, 0, len(found))
	for _, entry := range found {
		if info, err := entry.Info(); err == nil {
			entries = append(entries, Entry{Name: entry.Name(), Type: infoOf(info).Mode.Type()})
		}
	}
	return entries, err
}

// Stat describes a name in d.
func (d *Dir) Stat(name string) (Info, error) {
	info, err := d.root.Lstat(name)
	if err != nil {
		return Info{}, err
	}
	return infoOf(info), nil
}

// Mkdir makes a folder in d.
func (d *Dir) Mkdir(name string, perm fs.FileMode) error { return d.root.Mkdir(name, perm.Perm()) }

// Remove deletes a file or a link.
func (d *Dir) Remove(name string) error {
	return ondisk.Patiently(func() error { return d.root.Remove(name) })
}

// Rmdir deletes an empty folder.
func (d *Dir) Rmdir(name string) error { return d.Remove(name) }

// Symlink makes a link in d.
func (d *Dir) Symlink(target, name string) error { return d.root.Symlink(target, name) }

// Readlink returns the target of a link in d.
func (d *Dir) Readlink(name string) (string, error) { return d.root.Readlink(name) }

// Replace renames a file within d, replacing whatever has the new name.
func (d *Dir) Replace(name, newName string) error {
	return ondisk.Patiently(func() error { return d.root.Rename(name, newName) })
}

// Exchange returns errors.ErrUnsupported, since Windows cannot swap two names in one step.
func (d *Dir) Exchange(_, _ string) error { return errors.ErrUnsupported }

// Link returns errors.ErrUnsupported, since Info does not show hard links on Windows.
func (d *Dir) Link(string, *Dir, string) error { return errors.ErrUnsupported }

// NextData returns all the rest of the file, since Info does not show holes on Windows.
func NextData(_ *os.File, offset, size int64) (start, end int64) { return offset, size }

// OpenForWriting reports whether any process has a file open for writing.
func OpenForWriting(file *os.File) bool {
	name, err := windows.UTF16PtrFromString(file.Name())
	if err != nil {
		return false
	}
	const allButWriters = windows.FILE_SHARE_READ | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, windows.GENERIC_READ, allButWriters, nil, windows.OPEN_EXISTING,
		windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
	if err == nil {
		_ = windows.CloseHandle(handle)
	}
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}

// Exclude returns errors.ErrUnsupported, since on Windows the opens of other programs would fail, and not wait.
func Exclude(*os.File) error { return errors.ErrUnsupported }

// Admit does nothing, since Exclude never succeeds on Windows.
func Admit(*os.File) {}

// SetModTime sets the modification time of a name in d.
func (d *Dir) SetModTime(name string, at time.Time) error { return d.root.Chtimes(name, at, at) }

// Chmod does nothing: folders have no mode on Windows.
func (d *Dir) Chmod(fs.FileMode) error { return nil }

// Sync does nothing: NTFS journals its folders, and offers no way to flush one.
func (d *Dir) Sync() error { return nil }

// Close releases the handle.
func (d *Dir) Close() error { return d.root.Close() }

// Replaceable returns false, since on Windows a rename loses the access list and the streams, and fails while another
// program has the file open.
func (d *Dir) Replaceable(*os.File, Info) bool { return false }

// CopyOwner does nothing: a new file takes its access list from its folder.
func CopyOwner(*os.File, Info) error { return nil }

// CopyAttributes gives a new file the read-only flag of another.
func CopyAttributes(to, _ *os.File, info Info) error { return to.Chmod(info.Mode) }

// Describe describes an open file.
func Describe(file *os.File) (Info, error) {
	info, err := file.Stat()
	if err != nil {
		return Info{}, err
	}
	return infoOf(info), nil
}

// Flush hands a file's data to the drive.
func Flush(file *os.File) error { return file.Sync() }

// CrossesDevices reports whether Move failed because its ends are on different volumes.
func CrossesDevices(err error) bool { return errors.Is(err, windows.ERROR_NOT_SAME_DEVICE) }

// FinalPath returns where an open file really is, with links, junctions, mapped drives and short names resolved, and
// in the letter case on disk.
func FinalPath(file *os.File) (string, error) {
	const volumeNameDOS, volumeNameNT = 0, 2
	path, err := finalName(file, volumeNameDOS)
	if err != nil { // A virtual drive, as of rclone or Cryptomator, is unknown to the mount manager.
		if device, deviceErr := finalName(file, volumeNameNT); deviceErr == nil {
			if onDrive := withDriveLetter(device); onDrive != "" {
				return onDrive, nil
			}
		}
		return "", pathError("resolve", file.Name(), err)
	}
	if share, ok := strings.CutPrefix(path, `\\?\UNC\`); ok {
		return `\\` + share, nil
	}
	return strings.TrimPrefix(path, `\\?\`), nil
}

// finalName returns an open file's path, with its volume named in one of Windows' ways.
func finalName(file *os.File, volumeName uint32) (string, error) {
	for buffer := make([]uint16, windows.MAX_PATH); ; {
		n, err := windows.GetFinalPathNameByHandle(
			windows.Handle(file.Fd()),
			&buffer[0],
			uint32(len(buffer)),
			volumeName,
		)
		if err != nil || int(n) < len(buffer) {
			return windows.UTF16ToString(buffer), err
		}
		buffer = make([]uint16, n+1)
	}
}

// withDriveLetter returns a path that starts with a device as one that starts with that device's drive, or "".
func withDriveLetter(path string) string {
	buffer := make([]uint16, windows.MAX_PATH)
	for letter := 'A'; letter <= 'Z'; letter++ {
		drive := string(letter) + ":"
		_, err := windows.QueryDosDevice(windows.StringToUTF16Ptr(drive), &buffer[0], uint32(len(buffer)))
		if err != nil {
			continue
		}
		rest, isOnIt := strings.CutPrefix(path, windows.UTF16ToString(buffer))
		if isOnIt && (rest == "" || rest[0] == '\\') {
			return drive + cmp.Or(rest, `\`)
		}
	}
	return ""
}

// checkLocation returns ErrLink unless an open file really is at path.
func checkLocation(file *os.File, path string) error {
	actual, err := FinalPath(file)
	if err == nil && !strings.EqualFold(strings.TrimSuffix(actual, `\`), strings.TrimSuffix(path, `\`)) {
		return pathError("open", path, ErrLink)
	}
	return err
}

// newDir turns the result of an open into a Dir, after checking that no link led it away from path.
func newDir(path string, root *os.Root, err error) (*Dir, error) {
	if err != nil {
		return nil, err
	}
	self, err := root.Open(".")
	if err == nil {
		err = checkLocation(self, path)
		self.Close()
	}
	if err != nil {
		root.Close()
		return nil, err
	}
	return &Dir{path: path, root: root}, nil
}

// infoOf converts Go's description of a file to an Info. Of the things that Go calls irregular, a junction becomes a
// link, and a cloud placeholder a file.
func infoOf(info fs.FileInfo) Info {
	mode := info.Mode()
	var attributes uint32
	if data, ok := info.Sys().(*syscall.Win32FileAttributeData); ok {
		attributes = data.FileAttributes
	}
	if mode&fs.ModeIrregular != 0 {
		mode &^= fs.ModeIrregular
		if attributes&syscall.FILE_ATTRIBUTE_DIRECTORY != 0 && !mode.IsDir() {
			mode |= fs.ModeSymlink
		}
	}
	return Info{
		Mode:          mode,
		Size:          info.Size(),
		ModTime:       info.ModTime(),
		IsPlaceholder: isPlaceholder(runtime.GOOS, attributes),
	}
}

// Describe describes d itself.
func (d *Dir) Describe() (Info, error) { return d.Stat(".") }
