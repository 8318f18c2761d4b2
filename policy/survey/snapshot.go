package survey

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// How much of one protected file or folder is held. Past this it can be set aside, and not put back.
const maxSnapshotBytes, maxSnapshotItems = 16 << 20, 1000

// An item is a file, link or folder, as it was.
type item struct {
	stamp
	content []byte // or a link's target
	partial bool
}

func (i item) mode() fs.FileMode { return i.info.Mode }

func (i item) equals(other item) bool {
	if i.partial || other.partial {
		return i.info == other.info
	}
	return i.mode() == other.mode() && bytes.Equal(i.content, other.content)
}

// A snapshot holds a find and all below it, by path.
type snapshot map[string]item

func takeSnapshot(path string) snapshot {
	s := snapshot{}
	s.add(path, new(int64(maxSnapshotBytes)))
	return s
}

func (s snapshot) add(path string, room *int64) {
	it := item{stamp: stampOf(path)}
	if it.info == (nofollow.Info{}) {
		return
	}
	it.partial = nil != nofollow.InParent(path, func(dir *nofollow.Dir, name string) error {
		switch {
		case it.info.IsLink():
			target, err := dir.Readlink(name)
			it.content = []byte(target)
			return err
		case it.mode().IsDir():
			return s.addBelow(path, room)
		case it.info.Size > *room:
			return io.ErrShortBuffer
		}
		file, _, err := dir.Open(name, os.O_RDONLY)
		if err == nil {
			defer file.Close()
			it.content, err = io.ReadAll(io.LimitReader(file, it.info.Size))
			*room -= it.info.Size
		}
		return err
	})
	s[path] = it
}

func (s snapshot) addBelow(path string, room *int64) error {
	dir, err := nofollow.OpenDir(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	entries, err := dir.List()
	if len(s)+len(entries) > maxSnapshotItems {
		return io.ErrShortBuffer
	}
	for _, entry := range entries {
		s.add(dir.Join(entry.Name), room)
	}
	return err
}

// isSample is true of the hooks that git never runs.
func isSample(path string) bool { return strings.HasSuffix(path, ".sample") }

// holds is the quick test that nothing has changed.
func (s snapshot) holds() bool {
	for path, it := range s {
		if !isSample(path) && !it.holds(path) {
			return false
		}
	}
	return true
}
