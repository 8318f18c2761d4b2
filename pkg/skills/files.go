package skills

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"
)

// Limits for a skill that is read whole.
const mostFiles, mostBytes = 2000, 20 << 20

// Files are a skill's, by their paths with forward slashes. They are read once, so what is checked is what runs.
type Files map[string][]byte

func (f Files) find(name string) ([]byte, bool) {
	for _, path := range slices.Sorted(maps.Keys(f)) {
		if strings.EqualFold(path, name) {
			return f[path], true
		}
	}
	return nil, false
}

// isClutter is true of what other programs leave in a folder. It is no part of a skill, and cannot be read through one.
func isClutter(name string) bool {
	return slices.Contains([]string{".git", ".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini"}, name)
}

func readFolder(folder string) (Files, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return readAll(root.FS())
}

// readAll names no file in an error, since a name is text too.
func readAll(tree fs.FS) (Files, error) {
	files, room := Files{}, int64(mostBytes)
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
		if room -= int64(len(files[path])); room < 0 || len(files) > mostFiles {
			return fmt.Errorf("it is over the limit of %d files and %d MB", mostFiles, mostBytes>>20)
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
