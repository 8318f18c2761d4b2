package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/statefile"
)

// private are the folders that commands have to themselves. The temporary one lasts as
// long as the bridge. The build cache stays, and is shared only by equal policies,
// since it holds compiled copies of what they can read.
type private struct {
	temp, cache string
	inUse       *flock.Flock
}

func makePrivate(p *policy.Policy) (*private, error) {
	top := filepath.Join(policy.RealPath(p.Home), "sandbox")
	v := &private{cache: filepath.Join(top, "cache-"+p.Scope())}
	err := os.MkdirAll(v.cache, statefile.FolderMode)
	if err == nil {
		v.temp, err = os.MkdirTemp(top, "tmp-")
	}
	if err != nil {
		return nil, err
	}
	v.inUse = flock.New(v.temp + ".lock")
	now := time.Now()
	if err := errors.Join(v.inUse.Lock(), os.Chtimes(v.cache, now, now)); err != nil {
		return nil, err
	}
	go sweep(top)
	return v, nil
}

func (v *private) remove() {
	removeAll(v.temp)
	v.inUse.Close()
	os.Remove(v.inUse.Path())
}

// sweep removes what killed bridges left, and caches that no bridge has started with for long.
func sweep(top string) {
	const cacheLife, lockedBy = 30 * 24 * time.Hour, time.Minute
	olderThan := func(path string, age time.Duration) bool {
		info, err := os.Lstat(path)
		return err == nil && time.Since(info.ModTime()) > age
	}
	entries, _ := os.ReadDir(top)
	for _, entry := range entries {
		path := filepath.Join(top, entry.Name())
		if isCache, _ := filepath.Match("cache-*", entry.Name()); isCache && olderThan(path, cacheLife) {
			removeAll(path)
		} else if filepath.Ext(path) == ".lock" && olderThan(path, lockedBy) {
			left := private{temp: path[:len(path)-len(".lock")], inUse: flock.New(path)}
			if free, _ := left.inUse.TryLock(); free {
				left.remove()
			}
		}
	}
}

// removeAll also takes read-only folders, such as Go's module cache has.
func removeAll(top string) {
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, statefile.FolderMode)
		}
		return nil
	})
	os.RemoveAll(top)
}
