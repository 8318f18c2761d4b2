package nofollow

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
)

// renameInformation is FILE_RENAME_INFORMATION, with room for one name.
type renameInformation struct {
	replaceIfExists uint32
	rootDirectory   windows.Handle
	nameLength      uint32
	name            [windows.MAX_PATH]uint16
}

// Move renames something in d into the folder to. It fails with fs.ErrExist if the new name is taken.
func (d *Dir) Move(name string, to *Dir, newName string) error {
	return pathError("move", d.Join(name), ondisk.Patiently(func() error {
		err := d.renameByHandle(name, to, newName)
		if status, ok := errors.AsType[windows.NTStatus](err); ok {
			return status.Errno()
		}
		return err
	}))
}

// renameByHandle renames through the NT API, because os.Root cannot rename from one root to another.
func (d *Dir) renameByHandle(name string, to *Dir, newName string) error {
	fromDir, err := d.root.Open(".")
	if err != nil {
		return err
	}
	defer fromDir.Close()
	toDir, err := to.root.Open(".")
	if err != nil {
		return err
	}
	defer toDir.Close()

	object := windows.OBJECT_ATTRIBUTES{
		RootDirectory: windows.Handle(fromDir.Fd()),
		Attributes:    windows.OBJ_CASE_INSENSITIVE,
	}
	object.Length = uint32(unsafe.Sizeof(object))
	object.ObjectName, err = windows.NewNTUnicodeString(name)
	if err != nil {
		return err
	}
	var source windows.Handle
	var status windows.IO_STATUS_BLOCK
	err = windows.NtCreateFile(&source, windows.DELETE|windows.SYNCHRONIZE, &object, &status, nil, 0,
		windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE, windows.FILE_OPEN,
		windows.FILE_OPEN_REPARSE_POINT|windows.FILE_OPEN_FOR_BACKUP_INTENT|windows.FILE_SYNCHRONOUS_IO_NONALERT, 0, 0)
	if err != nil {
		return err
	}
	defer windows.Close(source)

	wide, err := windows.UTF16FromString(newName)
	if err != nil {
		return err
	}
	request := renameInformation{rootDirectory: windows.Handle(toDir.Fd()), nameLength: uint32(2 * (len(wide) - 1))}
	if copy(request.name[:], wide) < len(wide) {
		return windows.ERROR_FILENAME_EXCED_RANGE
	}
	buffer, size := (*byte)(unsafe.Pointer(&request)), uint32(unsafe.Sizeof(request))
	return windows.NtSetInformationFile(source, &status, buffer, size, windows.FileRenameInformation)
}
