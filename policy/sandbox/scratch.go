package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/docker/go-units"
	"github.com/gofrs/flock"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// scratch is the two folders that commands have to themselves. The temporary one lasts as long as the fence. The build
// cache stays, and is shared only by equal policies, since it holds compiled copies of what they can read.
// It is safe for concurrent use.
type scratch struct {
	policy *policy.Policy

	mu          sync.Mutex
	temp, cache string       // set by the first ensure
	inUse       *flock.Flock // tells other bridges' sweeps that the temporary folder has an owner
	// estimate is the size at the last measuring, plus all that the disk has lost since. lastFree is its latest room.
	estimate, lastFree int64
}

func scratchFolder(p *policy.Policy) string { return filepath.Join(policy.RealPath(p.Home), "sandbox") }

// CacheFolder returns the folder that holds all that commands under a policy download, and their home.
func CacheFolder(p *policy.Policy) string { return filepath.Join(scratchFolder(p), "cache-"+p.Scope()) }

// ensure makes the folders, or makes them again if they have been removed.
func (s *scratch) ensure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.temp == "" {
		top := scratchFolder(s.policy)
		// The name is short, as the paths of sockets in it must be.
		s.temp = filepath.Join(top, fmt.Sprintf("tmp-%010x", rand.Uint64N(1<<40)))
		s.cache = CacheFolder(s.policy)
		defer func() { go sweep(top, s.policy.MaxScratch) }()
	} else if s.inUse != nil {
		s.inUse.Close()
	}
	if err := os.MkdirAll(s.cache, statefile.FolderMode); err != nil {
		return err
	}
	s.inUse = flock.New(s.temp + ".lock")
	s.lastFree, _ = diskRoom(s.cache)
	now := time.Now()
	return errors.Join(s.inUse.Lock(), os.MkdirAll(s.temp, statefile.FolderMode), os.Chtimes(s.cache, now, now))
}

// overflow returns the larger folder, and the reason to give for killing commands, if the two hold more than
// MAX_SCRATCH or are about to fill the disk. It measures them only when the disk has lost enough room for that.
func (s *scratch) overflow() (folder, cause string) {
	const harmless, largestReserve = 1 << 20, 1 << 30
	s.mu.Lock()
	defer s.mu.Unlock()
	free, total := diskRoom(s.cache)
	if total == 0 {
		return "", ""
	}
	s.estimate += max(s.lastFree-free, 0)
	s.lastFree = free
	exceeds := func(size int64) string {
		switch limit := s.policy.MaxScratch; {
		case limit > 0 && size > limit:
			return "held more than " + units.BytesSize(float64(limit)) + " (MAX_SCRATCH)"
		case free < min(total/10, largestReserve) && size > max(free, harmless):
			return "nearly filled the disk"
		}
		return ""
	}
	if exceeds(s.estimate) == "" {
		return "", ""
	}
	inTemp, inCache := statefile.Size(s.temp), statefile.Size(s.cache)
	s.estimate = inTemp + inCache
	switch reason := exceeds(s.estimate); {
	case reason == "":
		return "", ""
	case inCache > inTemp:
		s.estimate = inTemp
		return s.cache, "$TMPDIR and the build cache " + reason + ", so the cache was emptied"
	default:
		s.estimate = inCache
		return s.temp, "$TMPDIR and the build cache " + reason + ", so $TMPDIR was emptied"
	}
}

// remove removes the temporary folder.
func (s *scratch) remove() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inUse != nil {
		removeTemp(s.inUse)
	}
}

// removeTemp removes a temporary folder and its lock, which the caller holds.
func removeTemp(lock *flock.Flock) {
	removeAll(strings.TrimSuffix(lock.Path(), ".lock"))
	lock.Close()
	os.Remove(lock.Path())
}

// age returns the time since a path was last modified, or zero if it is missing.
func age(path string) time.Duration {
	info, err := os.Lstat(path)
	if err != nil {
		return 0
	}
	return time.Since(info.ModTime())
}

// sweep removes the temporary folders that killed bridges left, and the caches that are old or take too much room.
func sweep(top string, limit int64) {
	const cacheLife, lockedBy = 30 * statefile.Day, time.Minute
	for _, path := range statefile.Older(top, "*.lock", lockedBy) {
		lock := flock.New(path)
		if free, _ := lock.TryLock(); free {
			removeTemp(lock)
		}
	}
	for _, cache := range statefile.Older(top, "cache-*", cacheLife) {
		removeAll(cache)
	}
	// Measuring them reads every file's size, so it is not done at each start.
	if stamp := filepath.Join(top, "measured"); limit > 0 && statefile.IsDue(stamp) && statefile.Stamp(stamp) == nil {
		trimCaches(statefile.Older(top, "cache-*", 0), limit)
	}
}

// trimCaches keeps the caches that bridges have last started with, as far as they fit in the limit together.
func trimCaches(caches []string, limit int64) {
	slices.SortFunc(caches, func(a, b string) int { return cmp.Compare(age(a), age(b)) })
	for _, cache := range caches {
		if size := statefile.Size(cache); size > limit {
			removeAll(cache)
		} else {
			limit -= size
		}
	}
}

// removeAll removes a tree, even one with read-only folders, such as Go's module cache has.
func removeAll(top string) {
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, statefile.FolderMode)
		}
		return nil
	})
	os.RemoveAll(top)
}
