package extract

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// The PDF engine takes seconds to compile, so its machine code is cached. The cache is written only by a run of the
// reader that is given no document. A run that reads them gets a copy, which is thrown away with its fence.
const (
	enginePrefix    = "pdf-engine-"
	compilingPrefix = "pdf-compiling-"
	// libraryPrefix starts the folders that the compiler makes when it is given the cache folder itself.
	libraryPrefix = "wazero-"
)

// A program is drawbridge-reader, as a policy finds it.
type program struct {
	policy *policy.Policy
	path   string
}

// build returns a name that differs for each build of the program.
func (r program) build() string {
	sum := sha256.New()
	if info, err := os.Stat(r.path); err == nil {
		fmt.Fprint(sum, info.Size(), info.ModTime().UnixNano())
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

// engineFolder returns the folder that holds the compiled PDF engine for this build of the reader.
func (r program) engineFolder() string {
	return filepath.Join(r.policy.Home, "cache", enginePrefix+r.build())
}

// CompileEngine compiles the PDF engine for the reader that a policy finds, unless that has been done.
func CompileEngine(ctx context.Context, p *policy.Policy) error {
	path, err := sandbox.FindHelper(p, catalog.Reader)
	if err != nil {
		return err
	}
	return program{policy: p, path: path}.ensureEngine(ctx)
}

func (r program) ensureEngine(ctx context.Context) error {
	if _, err := os.Stat(r.engineFolder()); err == nil {
		return nil
	}
	return r.compileEngine(ctx, r.engineFolder())
}

// copyEngine copies the compiled engine to a new folder, and compiles it first if need be. If copyEngine fails, the
// reader compiles an engine for itself.
func (r program) copyEngine(ctx context.Context, to string) error {
	if err := r.ensureEngine(ctx); err != nil {
		return err
	}
	return os.CopyFS(to, os.DirFS(r.engineFolder()))
}

// compileEngine runs the reader without a document to compile the engine, and then renames the result to folder.
func (r program) compileEngine(ctx context.Context, folder string) error {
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
	cmd, err := sandbox.OwnCommand(ctx, r.policy, []string{r.path, "-compile=" + temp})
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
	const maxCompileTime = time.Hour
	var engines []os.FileInfo
	entries, _ := os.ReadDir(cache) // What cannot be listed cannot be pruned.
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			continue
		}
		name := entry.Name()
		switch {
		case strings.HasPrefix(name, enginePrefix), strings.HasPrefix(name, libraryPrefix):
			engines = append(engines, info)
		case strings.HasPrefix(name, compilingPrefix) && time.Since(info.ModTime()) > maxCompileTime:
			os.RemoveAll(filepath.Join(cache, name))
		}
	}
	slices.SortFunc(engines, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range engines[min(len(engines), 1):] {
		os.RemoveAll(filepath.Join(cache, old.Name()))
	}
}
