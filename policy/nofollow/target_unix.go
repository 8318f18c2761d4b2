//go:build unix

package nofollow

import "golang.org/x/sys/unix"

// StatTarget describes what a path leads to, and does follow links. It is for paths that no model supplies.
func StatTarget(path string) (Info, error) {
	var stat unix.Stat_t
	if err := retryInterrupted(func() error { return unix.Stat(path, &stat) }); err != nil {
		return Info{}, pathError("stat", path, err)
	}
	return infoOf(&stat), nil
}
