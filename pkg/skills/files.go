package skills

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// Limits for a skill that is read whole.
const maxFiles, maxBytes = 2000, 20 << 20

// Files holds the contents of a skill's files, by their paths with forward slashes. They are read once, so what is
// checked is what runs.
type Files map[string][]byte

// find returns the content of the file with this name, in any letter case.
func (f Files) find(name string) ([]byte, bool) {
	for _, path := range slices.Sorted(maps.Keys(f)) {
		if strings.EqualFold(path, name) {
			return f[path], true
		}
	}
	return nil, false
}

// isClutter reports whether a name is one that other programs leave in a folder. Such a file is no part of a skill, and
// cannot be read through one.
func isClutter(name string) bool {
	return slices.Contains([]string{".git", ".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini"}, name)
}

// readFolder reads all of a skill's files from the disk, and never leaves its folder.
func readFolder(folder string) (Files, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return readAll(root.FS())
}

// readAll reads all the files of a tree, within the limits. Its errors name no file, since a name is the skill's text
// too.
func readAll(tree fs.FS) (Files, error) {
	files, room := Files{}, int64(maxBytes)
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return errors.New("one of its folders cannot be read")
		case isClutter(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case isClutter(entry.Name()), entry.IsDir():
			return nil
		case !entry.Type().IsRegular():
			return errors.New("it holds a link or a special file, whose content could change unseen")
		case strings.ContainsFunc(path, func(r rune) bool { return unicode.IsControl(r) || r == '\\' }):
			return errors.New("one of its files has a control character or a backslash in its name")
		}
		file, err := tree.Open(path)
		if err == nil {
			defer file.Close()
			files[path], err = io.ReadAll(io.LimitReader(file, room+1))
		}
		room -= int64(len(files[path]))
		if room < 0 || len(files) > maxFiles {
			return fmt.Errorf("it is over the limit of %d files and %d MB", maxFiles, maxBytes>>20)
		}
		if err != nil {
			return errors.New("one of its files cannot be read")
		}
		return nil
	})
	return files, err
}

// sums lists the files as sha256sum does, apart from those left out.
func (f Files) sums(without ...string) string {
	var list strings.Builder
	for _, path := range slices.Sorted(maps.Keys(f)) {
		if !slices.Contains(without, path) {
			list.WriteString(hashOf(f[path]) + "  " + path + "\n")
		}
	}
	return list.String()
}

// writeTo writes the files below a folder. One that starts with #! is made executable.
func (f Files) writeTo(folder string) (err error) {
	for name, data := range f {
		path := filepath.Join(folder, name)
		mode := fs.FileMode(0o644)
		if bytes.HasPrefix(data, []byte("#!")) {
			mode = 0o755
		}
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, mode))
	}
	return err
}
