package nofollow

import (
	"errors"
	"io/fs"
	"path/filepath"
)

// A Located is a name in an open folder, with what was there when it was looked up. It lets several steps check and
// act on one place without resolving its path again.
type Located struct {
	// Dir serves only for the names in it. It cannot be listed or synced.
	Dir        *Dir
	Name, Path string
	// Info is zero unless Exists is set.
	Info
	Exists bool
}

// Locate looks up a clean absolute path, whose folder must exist. The caller closes the result's Dir.
func Locate(path string) (Located, error) {
	dir, err := openForLookup(filepath.Dir(path))
	if err != nil {
		return Located{}, err
	}
	return lookUp(dir, path)
}

// lookUp finds a path in its folder, which it closes if that fails.
func lookUp(dir *Dir, path string) (at Located, err error) {
	at = Located{Dir: dir, Name: filepath.Base(path), Path: path}
	at.Info, err = dir.Stat(at.Name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		dir.Close()
		return Located{}, err
	}
	at.Exists = err == nil
	return at, nil
}

// At calls do with a path that has been looked up, and closes its folder.
func At(path string, do func(Located) error) error {
	at, err := Locate(path)
	if err != nil {
		return err
	}
	defer at.Dir.Close()
	return do(at)
}
