package files

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// The PDF engine takes seconds to compile, so its machine code is cached. The cache is written only by a run of the
// reader that is given no document. A run that reads one gets a copy, which is thrown away with its fence.
const (
	enginePrefix    = "pdf-engine-"
	compilingPrefix = "pdf-compiling-"
	// libraryPrefix starts the folders that the compiler makes when it is given the cache folder itself.
	libraryPrefix = "wazero-"
)

// engineFolder names the cache of this build of the reader.
func (r reader) engineFolder() string {
	build := sha256.New()
	if info, err := os.Stat(r.program); err == nil {
		fmt.Fprint(build, info.Size(), info.ModTime().UnixNano())
	}
	return filepath.Join(r.policy.Home, "cache", fmt.Sprintf("%s%.8x", enginePrefix, build.Sum(nil)))
}

// lendEngine copies the compiled engine to a new folder. If it fails, the reader compiles one for itself.
func (r reader) lendEngine(ctx context.Context, to string) error {
	folder := r.engineFolder()
	if _, err := os.Stat(folder); err != nil {
		if err := r.compileEngine(ctx, folder); err != nil {
			return err
		}
	}
	return os.CopyFS(to, os.DirFS(folder))
}

func (r reader) compileEngine(ctx context.Context, folder string) error {
	cache := filepath.Dir(folder)
	if err := os.MkdirAll(cache, statefile.FolderMode); err != nil {
		return err
	}
	pruneEngines(cache)
	temp, err := os.MkdirTemp(cache, compilingPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	cmd, err := sandbox.OwnCommand(ctx, r.policy, []string{r.program, "-compile", "-cache=" + temp})
	if err != nil {
		return err
	}
	if err := sandbox.RunTethered(cmd); err != nil {
		return err
	}
	_ = os.Rename(temp, folder) // If this fails because another bridge was first, its engine is as good.
	return nil
}

// pruneEngines removes the engines of other builds, and what killed compilers left. It spares the newest engine,
// since a person may run two installations side by side.
func pruneEngines(cache string) {
	const longestCompile = time.Hour
	var engines []os.FileInfo
	entries, _ := os.ReadDir(cache) // What cannot be listed cannot be pruned.
	for _, entry := range entries {
		info, err := entry.Info()
		switch name := entry.Name(); {
		case err != nil:
		case strings.HasPrefix(name, enginePrefix), strings.HasPrefix(name, libraryPrefix):
			engines = append(engines, info)
		case strings.HasPrefix(name, compilingPrefix) && time.Since(info.ModTime()) > longestCompile:
			os.RemoveAll(filepath.Join(cache, name))
		}
	}
	slices.SortFunc(engines, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range engines[min(len(engines), 1):] {
		os.RemoveAll(filepath.Join(cache, old.Name()))
	}
}
