package extract

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const (
	// maxCacheSize is the most bytes of text that are kept.
	maxCacheSize = 1 << 30
	// sweepDelay lets one sweep serve many calls, and keeps it out of their way.
	sweepDelay = 2 * time.Second
	// A large cache waits restPerSweep times as long as its last sweep took.
	restPerSweep = 50
	// unfinishedSuffix ends the name of a text that is being written.
	unfinishedSuffix = ".tmp"
)

// sweepSoon has the cache swept, unless that is about to happen.
func (c *cache) sweepSoon() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.nextSweep != nil || c.isClosed {
		return
	}
	c.nextSweep = time.AfterFunc(max(sweepDelay, restPerSweep*c.sweepTime), func() {
		began := time.Now()
		c.sweep(maxCacheSize)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.nextSweep, c.sweepTime = nil, time.Since(began)
	})
}

// close cancels the next sweep. The next bridge to start makes one.
func (c *cache) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isClosed = true; c.nextSweep != nil {
		c.nextSweep.Stop()
	}
}

// sweep removes the texts whose documents have changed or gone, and then the oldest until the rest fit in a limit.
// What cannot be listed or removed waits for the next time.
func (c *cache) sweep(limit int64) {
	// A source is recorded before its text is written, so with this order no new text seems to have none.
	entries, _ := os.ReadDir(c.texts)
	isLive := c.liveContents()
	var kept []os.FileInfo
	for _, entry := range entries {
		info, err := entry.Info()
		content, _, _ := strings.Cut(entry.Name(), "-")
		isUnfinished := strings.HasSuffix(entry.Name(), unfinishedSuffix)
		switch {
		case err != nil, isUnfinished && time.Since(info.ModTime()) < maxExtractionTime:
		case isUnfinished || !isLive[content]:
			os.Remove(filepath.Join(c.texts, entry.Name()))
		default:
			kept = append(kept, info)
		}
	}
	slices.SortFunc(kept, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range kept {
		if limit -= info.Size(); limit < 0 {
			os.Remove(filepath.Join(c.texts, info.Name()))
		}
	}
}

// liveContents returns the sums of the contents that some file still has, and removes the other records.
func (c *cache) liveContents() map[string]bool {
	isLive := map[string]bool{}
	entries, _ := os.ReadDir(c.sources)
	for _, entry := range entries {
		record := filepath.Join(c.sources, entry.Name())
		s, _ := readSource(record) // A torn record names no file.
		if len(s.Path) > 0 {
			info, err := nofollow.Stat(string(s.Path))
			if err == nil && info.Size == s.Size && info.ModTime.UnixNano() == s.Modified {
				isLive[s.Content] = true
				continue
			}
		}
		os.Remove(record)
	}
	return isLive
}
