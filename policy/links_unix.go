//go:build unix

package policy

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// followLinks resolves a clean absolute path. Unlike filepath.EvalSymlinks it
// accepts one that does not exist yet, also behind a dangling link. With an
// error, the result is as far as it came.
func followLinks(path string, followLast bool) (followed, error) {
	const maxLinks = 40
	found := followed{path: "/"}
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if name == "" || name == "." {
			continue
		}
		if name == ".." && found.missing > 0 {
			return found, &fs.PathError{Op: "resolve", Path: path, Err: syscall.ENOENT}
		}
		next := filepath.Join(found.path, name)
		if found.missing > 0 {
			found.path, found.missing = next, found.missing+1
			continue
		}
		target, err := os.Readlink(next)
		switch {
		case errors.Is(err, syscall.EINVAL), err == nil && rest == "" && !followLast:
			found.path = next
		case errors.Is(err, fs.ErrNotExist):
			found.path, found.missing = next, 1
		case err != nil:
			found.path = next
			return found, &fs.PathError{Op: "resolve", Path: path, Err: errors.Unwrap(err)}
		case len(found.spellings) == maxLinks:
			return found, &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		default:
			found.spellings = append(found.spellings, filepath.Join(next, rest))
			if filepath.IsAbs(target) {
				found.path = "/"
			}
			rest = strings.TrimRight(target+"/"+rest, "/")
		}
	}
	return found, nil
}
