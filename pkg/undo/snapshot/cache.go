package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const (
	indexVersion = 1
	indexSuffix  = ".index"
	// maxRemembered is how many indexes stay in memory.
	maxRemembered = 16
)

// A Cache holds the indexes and the content of snapshots, in a folder that several processes may use at once. It is
// safe for concurrent use.
type Cache struct {
	folder string
	policy *policy.Policy
	limit  int64

	mu         sync.Mutex
	remembered map[string]loadedIndex
}

// An index is the stored form of a folder's latest Snapshot.
type index struct {
	Version int
	Folder  string
	Top     *entry
}

// A loadedIndex is valid for as long as its file is the same.
type loadedIndex struct {
	top  *entry
	file nofollow.Info
}

// Open returns the Cache in a folder whose path holds no link. It holds limit bytes at most, and touches no file yet.
func Open(folder string, p *policy.Policy, limit int64) *Cache {
	return &Cache{folder: folder, policy: p, limit: limit, remembered: map[string]loadedIndex{}}
}

func (c *Cache) indexPath(folder string) string {
	sum := sha256.Sum256([]byte(folder))
	return filepath.Join(c.folder, fmt.Sprintf("%x%s", sum[:8], indexSuffix))
}

// lock returns the lock that each Take shares, and that Prune needs alone.
func (c *Cache) lock() *flock.Flock {
	return flock.New(filepath.Join(c.folder, "lock"), flock.SetPermissions(statefile.FileMode))
}

// Take returns a Snapshot of a folder, and saves it in pinned for Reopen. It looks first at the paths in first. When
// ctx ends, it returns what it has by then, and the next Take goes on from there.
func (c *Cache) Take(ctx context.Context, folder string, first []string, pinned string) (*Snapshot, error) {
	if err := os.MkdirAll(filepath.Join(c.folder, objectsName), statefile.FolderMode); err != nil {
		return nil, err
	}
	lock := c.lock()
	defer lock.Close()
	if err := lock.RLock(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	earlier := c.load(folder)
	top := (&scan{ctx: ctx, policy: c.policy, first: first}).run(folder, earlier)
	if top == nil {
		return nil, fmt.Errorf("%s is not a folder", folder)
	}
	s := &Snapshot{Folder: folder, cache: c, top: top}
	var unkept []pending
	top.each(folder, func(path string, e *entry) {
		switch {
		case e.Closed == nested:
			s.Nested = append(s.Nested, path)
		case e.Closed == unseen:
			s.Unkept = append(s.Unkept, path)
		case e.Closed == 0 && e.Mode.IsRegular() && e.Digest == "":
			unkept = append(unkept, pending{path: path, entry: e})
		}
	})
	s.Unkept = append(s.Unkept, c.keepAll(ctx, unkept, first)...)
	return s, c.save(folder, top, top != earlier, pinned)
}

// load returns a folder's entry from its index, or nil. The mutex is held.
func (c *Cache) load(folder string) *entry {
	file, err := nofollow.Stat(c.indexPath(folder))
	if err != nil {
		return nil
	}
	if known := c.remembered[folder]; isSameFile(known.file, file) {
		return known.top
	}
	stored, err := readIndex(c.indexPath(folder))
	if err != nil || stored.Folder != folder {
		return nil // The folder is then read afresh.
	}
	c.remember(folder, stored.Top, file)
	return stored.Top
}

// isSameFile compares two Infos of an index, which is only ever replaced. A new hard link changes the other fields.
func isSameFile(a, b nofollow.Info) bool {
	return a.Inode == b.Inode && a.Size == b.Size && a.ModTime.Equal(b.ModTime)
}

func (c *Cache) remember(folder string, top *entry, file nofollow.Info) {
	if len(c.remembered) >= maxRemembered {
		clear(c.remembered)
	}
	c.remembered[folder] = loadedIndex{top: top, file: file}
}

// save writes a folder's index if it has changed, and gives it the further name pinned. The mutex is held.
func (c *Cache) save(folder string, top *entry, hasChanged bool, pinned string) error {
	path := c.indexPath(folder)
	if !hasChanged && os.Link(path, pinned) == nil {
		if file, err := nofollow.Stat(pinned); err == nil && isSameFile(file, c.remembered[folder].file) {
			return nil
		}
		_ = os.Remove(pinned) // Another process has just replaced the index.
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(index{Version: indexVersion, Folder: folder, Top: top}); err != nil {
		return err
	}
	if err := os.WriteFile(pinned, data.Bytes(), statefile.FileMode); err != nil {
		return err
	}
	// An index that cannot be replaced only makes the next Take slower.
	if os.Link(pinned, pinned+".new") == nil || os.WriteFile(pinned+".new", data.Bytes(), statefile.FileMode) == nil {
		if file, err := nofollow.Stat(pinned + ".new"); err == nil && ondisk.Rename(pinned+".new", path) == nil {
			c.remember(folder, top, file)
		}
	}
	return nil
}

func readIndex(path string) (stored index, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&stored)
	}
	if err == nil && (stored.Version != indexVersion || stored.Top == nil) {
		err = fmt.Errorf("%s has format version %d, and this Drawbridge reads %d", path, stored.Version, indexVersion)
	}
	return stored, err
}

// Reopen returns the Snapshot that a Take saved in pinned.
func (c *Cache) Reopen(pinned string) (*Snapshot, error) {
	stored, err := readIndex(pinned)
	return &Snapshot{Folder: stored.Folder, cache: c, top: stored.Top}, err
}

// Has reports whether a folder has an index, so that a Take of it is quick.
func (c *Cache) Has(folder string) bool {
	_, err := os.Lstat(c.indexPath(folder))
	return err == nil
}

// used returns about how many bytes the content takes. Processes that add at the same time may miss each other's share,
// until the next Prune.
func (c *Cache) used() int64 {
	text, _ := os.ReadFile(filepath.Join(c.folder, "used"))
	used, _ := strconv.ParseInt(string(text), 10, 64)
	return used
}

func (c *Cache) setUsed(used int64) {
	_ = os.WriteFile(filepath.Join(c.folder, "used"), []byte(strconv.FormatInt(used, 10)), statefile.FileMode)
}

// Prune erases the content that no index names, and the oldest indexes until half of the limit is free. It does so once
// a day, and when the Cache is nearly full. isIdle must report whether no Snapshot is in use, by any process.
func (c *Cache) Prune(isIdle func() bool) error {
	const indexLife = 30 * statefile.Day
	stamp, prunedAt := filepath.Join(c.folder, "pruned"), c.used()
	last, _ := os.ReadFile(stamp)
	hasGrown := prunedAt > c.limit/4*3 && string(last) != strconv.FormatInt(prunedAt, 10)
	if prunedAt == 0 || (!hasGrown && !statefile.IsDue(stamp)) {
		return nil
	}
	lock := c.lock()
	defer lock.Close()
	if isAlone, err := lock.TryLock(); !isAlone || !isIdle() {
		return err
	}
	statefile.Prune(c.folder, "*"+indexSuffix, indexLife)
	sizes := map[string]int64{}
	var used int64
	for i, path := range newestFirst(statefile.Older(c.folder, "*"+indexSuffix, 0)) {
		stored, err := readIndex(path)
		if err != nil || (i > 0 && used > c.limit/2) {
			if err := os.Remove(path); err != nil {
				return err
			}
			continue
		}
		stored.Top.each("", func(_ string, e *entry) {
			if _, isCounted := sizes[e.Digest]; !isCounted && e.Digest != "" {
				sizes[e.Digest] = e.Size
				used += e.Size
			}
		})
	}
	objects, err := os.ReadDir(filepath.Join(c.folder, objectsName))
	for _, object := range objects {
		if _, isNamed := sizes[object.Name()]; !isNamed {
			err = errors.Join(err, os.Remove(c.objectPath(object.Name())))
		}
	}
	c.setUsed(used)
	return errors.Join(err, os.WriteFile(stamp, []byte(strconv.FormatInt(used, 10)), statefile.FileMode))
}

// newestFirst sorts files by when they were last written or linked.
func newestFirst(paths []string) []string {
	usedAt := map[string]int64{}
	for _, path := range paths {
		info, _ := nofollow.Stat(path)
		usedAt[path] = max(info.Changed, info.ModTime.UnixNano())
	}
	slices.SortFunc(
		paths,
		func(a, b string) int { return cmp.Or(cmp.Compare(usedAt[b], usedAt[a]), strings.Compare(a, b)) },
	)
	return paths
}
