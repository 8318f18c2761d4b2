package scanners

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/wire"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// A cache holds gitleaks's verdict on each file of a repository. It is stored as a gob in the state folder, where no
// tool can forge a clean verdict.
type cache struct {
	// Basis describes all that a verdict depends on besides the file: the release, the finder and its config.
	Basis string
	// Ready is what the finder said when it last started, for scans that need not start it.
	Ready wire.Ready
	Files map[string]*cacheEntry // by path in the repository

	path    string
	changed bool
}

// A cacheEntry is the verdict on one file. It holds while the file's stamp, or else its hash, is the same.
type cacheEntry struct {
	Stamp   nofollow.Stamp
	Sum     [sha256.Size]byte
	Verdict wire.Verdict
}

// loadCache returns the cache of the repository at root. It is empty if none can be read, or if the stored one was
// made by another finder program or with another config.
func loadCache(home, root, program, config string) *cache {
	built, _ := nofollow.Stat(program)
	configSum := sha256.Sum256([]byte(config))
	basis := fmt.Sprintf("1 %s %d %d %x", version.Version, built.Size, built.ModTime.UnixNano(), configSum)
	path := filepath.Join(home, "cache", "secrets", fmt.Sprintf("%.8x", sha256.Sum256([]byte(root))))

	stored := &cache{path: path}
	data, err := os.ReadFile(path)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(stored)
	}
	if err != nil || stored.Basis != basis || stored.Files == nil {
		return &cache{Basis: basis, Files: map[string]*cacheEntry{}, path: path}
	}
	return stored
}

// save stores the cache if it has changed, and drops the entries of removed files once they are many. A failure is
// ignored, since it only slows the next scan.
func (c *cache) save(t *Tree) {
	if !c.changed {
		return
	}
	if len(c.Files) > 2*len(t.files) {
		for rel := range c.Files {
			if !t.exists(rel) {
				delete(c.Files, rel)
			}
		}
	}
	var data bytes.Buffer
	if gob.NewEncoder(&data).Encode(c) == nil {
		_ = statefile.Replace(c.path, data.Bytes())
	}
	pruneCaches(filepath.Dir(c.path))
}

// pruneCaches keeps the caches that were saved last, as far as they are within both limits.
func pruneCaches(folder string) {
	const maxAge, maxBytes = 30 * statefile.Day, 256 << 20
	statefile.Prune(folder, "*", maxAge)
	entries, _ := os.ReadDir(folder)
	var caches []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			caches = append(caches, info)
		}
	}
	slices.SortFunc(caches, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for i, info := range caches {
		total += info.Size()
		if i > 0 && total > maxBytes {
			_ = os.Remove(filepath.Join(folder, info.Name()))
		}
	}
}
