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

// A cache has gitleaks's verdict on each file of a repository. It is in the state folder, where no tool can forge a clean one.
type cache struct {
	// Basis is all else that a verdict depends on.
	Basis string
	Ready wire.Ready
	Files map[string]*verdictOnFile

	path    string
	changed bool
}

type verdictOnFile struct {
	Stamp   nofollow.Stamp
	Sum     [sha256.Size]byte
	Verdict wire.Verdict
}

func loadCache(home, root, program, config string) *cache {
	built, _ := nofollow.Stat(program)
	basis := fmt.Sprintf(
		"1 %s %d %d %x",
		version.Version,
		built.Size,
		built.ModTime.UnixNano(),
		sha256.Sum256([]byte(config)),
	)
	path := filepath.Join(home, "cache", "secrets", fmt.Sprintf("%.8x", sha256.Sum256([]byte(root))))
	c := &cache{path: path}
	if data, err := os.ReadFile(
		path,
	); err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(c) != nil || c.Basis != basis ||
		c.Files == nil {
		return &cache{Basis: basis, Files: map[string]*verdictOnFile{}, path: path}
	}
	return c
}

// save drops the files that are gone, once they are many. A failure only costs the next scan time.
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
