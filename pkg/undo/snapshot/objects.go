package snapshot

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/recording"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const (
	// objectsName is the folder with a file for each content, named by its SHA-256.
	objectsName = "objects"
	// maxInMemory is the size of the largest file that is read whole. A larger one is cloned or copied by the system.
	maxInMemory = 1 << 20
)

// A pending is a file whose content has yet to be kept.
type pending struct {
	path string
	*entry
}

func (c *Cache) objectPath(digest string) string { return filepath.Join(c.folder, objectsName, digest) }

// keepAll keeps the content of files, and fills in their digests. It returns the paths for which it had no time or
// room. Those in first come first, and then the small ones, which are most likely the person's own work.
func (c *Cache) keepAll(ctx context.Context, files []pending, first []string) (unkept []string) {
	if len(files) == 0 {
		return nil
	}
	rank := func(f pending) (rank int) {
		if !slices.ContainsFunc(first, func(path string) bool { return policy.Within(path, f.path) }) {
			rank++
		}
		if f.Size > maxInMemory {
			rank += 2
		}
		return rank
	}
	slices.SortStableFunc(files, func(a, b pending) int { return cmp.Compare(rank(a), rank(b)) })
	var next, used atomic.Int64
	used.Store(c.used())
	if objects, err := nofollow.OpenDir(filepath.Join(c.folder, objectsName)); err == nil {
		defer objects.Close()
		var group sync.WaitGroup
		for range min(runtime.GOMAXPROCS(0), len(files)) {
			group.Go(func() {
				k := keeper{objects: objects, used: &used, limit: c.limit}
				for i := next.Add(1); i <= int64(len(files)) && ctx.Err() == nil; i = next.Add(1) {
					files[i-1].Digest, _ = k.keep(files[i-1]) // A file with no digest is reported below.
				}
			})
		}
		group.Wait()
		c.setUsed(used.Load())
	}
	for _, f := range files {
		if f.Digest == "" {
			unkept = append(unkept, f.path)
		}
	}
	return unkept
}

var errNoRoom = errors.New("there is no room")

// A keeper puts files among the objects, one at a time.
type keeper struct {
	objects *nofollow.Dir
	used    *atomic.Int64
	limit   int64
	buffer  []byte
}

// keep returns the digest under which a file's content is kept.
func (k *keeper) keep(f pending) (digest string, err error) {
	if f.Size > recording.MaxCopy || k.used.Load()+f.Size > k.limit {
		return "", errNoRoom
	}
	source, info, err := nofollow.OpenLocal(f.path)
	if err != nil {
		return "", err
	}
	defer source.Close()
	if info.Size > maxInMemory {
		return k.keepLarge(source, info)
	}
	k.buffer = slices.Grow(k.buffer[:0], int(info.Size))[:info.Size]
	if _, err := io.ReadFull(source, k.buffer); err != nil {
		return "", err
	}
	digest = fmt.Sprintf("%x", sha256.Sum256(k.buffer))
	object, err := k.objects.Create(digest, statefile.FileMode)
	if errors.Is(err, os.ErrExist) {
		if kept, err := k.objects.Stat(digest); err == nil && kept.Size == info.Size {
			return digest, nil
		}
		// A killed process has left a part of it, or another is writing the same bytes just now.
		object, _, err = k.objects.Open(digest, os.O_WRONLY)
	}
	if err != nil {
		return "", err
	}
	k.used.Add(info.Size)
	if _, err := object.Write(k.buffer); errors.Join(err, object.Close()) != nil {
		return "", errNoRoom
	}
	return digest, nil
}

// keepLarge is keep for a file that is not read into memory. The copy is hashed, since the file may change meanwhile.
func (k *keeper) keepLarge(source *os.File, info nofollow.Info) (digest string, err error) {
	temp := "new-" + rand.Text()
	if err := fstree.CopyFile(source, info, k.objects, temp); err != nil {
		return "", err
	}
	defer k.objects.Remove(temp) //nolint:errcheck // It is gone unless the content was there already.
	if err := k.objects.SetMode(temp, statefile.FileMode); err != nil {
		return "", err
	}
	if digest, err = recording.DigestOf(k.objects.Join(temp)); err != nil {
		return "", err
	}
	switch err := k.objects.Move(temp, k.objects, digest); {
	case err == nil:
		k.used.Add(info.Size)
	case !errors.Is(err, os.ErrExist):
		return "", err
	}
	return digest, nil
}

// Export gives kept content a new path, which stays when the Cache drops it. It must not be written to.
func (c *Cache) Export(digest, path string) error {
	if os.Link(c.objectPath(digest), path) == nil {
		return nil
	}
	source, info, err := nofollow.Open(c.objectPath(digest), os.O_RDONLY)
	if err != nil {
		return err
	}
	defer source.Close()
	return nofollow.InParent(path, func(dir *nofollow.Dir, name string) error {
		return fstree.CopyFile(source, info, dir, name)
	})
}
