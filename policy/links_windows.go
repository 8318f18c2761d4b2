package policy

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// followLinks resolves a clean absolute path by asking Windows where the longest
// part of it that exists really is. With an error, the result is as far as it came.
func followLinks(path string, followLast bool) (followed, error) {
	found := followed{path: path, spellings: []string{path}}
	existing, rest := path, ""
	if !followLast && filepath.Dir(path) != path {
		existing, rest = filepath.Dir(path), filepath.Base(path)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			found.missing++
		}
	}
	const maxLinks = 40
	for links := 0; ; {
		final, err := finalPath(existing)
		if err == nil {
			found.path = filepath.Join(final, rest)
			return found, nil
		}
		if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(existing) == existing {
			return found, err
		}
		if target, err := os.Readlink(existing); err == nil && links < maxLinks { // It leads to something missing.
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(existing), target)
			}
			existing, links = filepath.Clean(target), links+1
			continue
		}
		existing, rest = filepath.Dir(existing), filepath.Join(filepath.Base(existing), rest)
		found.missing++
	}
}

// finalPath returns where an existing path really is. It asks for no access, so that it works on locked files and
// fetches no cloud file.
func finalPath(path string) (string, error) {
	long := `\\?\` + path
	if len(filepath.VolumeName(path)) > len("C:") {
		long = `\\?\UNC` + path[1:]
	}
	name, err := windows.UTF16PtrFromString(long)
	if err != nil {
		return "", err
	}
	handle, err := windows.CreateFile(name, 0,
		windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE, nil, windows.OPEN_EXISTING,
		windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return "", &fs.PathError{Op: "resolve", Path: path, Err: err}
	}
	file := os.NewFile(uintptr(handle), path)
	defer file.Close()
	return nofollow.FinalPath(file)
}
