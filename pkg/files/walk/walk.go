// Package walk goes through a tree as git would, under the policy, on all cores.
//
// Start with Collect. It follows no links, leaves out what is denied or ignored, and reports all that it left out.
package walk

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// Options say how much of a tree to go through.
type Options struct {
	// IncludeIgnored takes in what ignore files name. A .git folder is never entered.
	IncludeIgnored bool
	// Depth is how many levels to take. Zero is all.
	Depth int
	// WantsFile, if set, picks files by their Rel. Only those count as skipped when ignored.
	WantsFile func(rel string) bool
	// WantsIgnoredFiles takes those files even if they are ignored, unless their folder is.
	WantsIgnoredFiles bool
	// SkipsFolder, if set, leaves folders out by their Rel.
	SkipsFolder func(rel string) bool
	// Memory, if set, saves reading and judging the folders that have not changed since an earlier walk.
	Memory *Memory
}

// An Entry is a file, link or folder that the walk found.
type Entry struct {
	nofollow.Entry
	Dir *nofollow.Dir // The folder that holds the entry. It is open only until pick returns.
	// Note is the caller's to fill, in a walk with a Memory. It stays with the name, whatever becomes of the file.
	Note *atomic.Value

	parentRel string
}

// Rel returns the entry's path below the start, with forward slashes.
func (e Entry) Rel() string { return e.parentRel + e.Name }

// Collect calls pick for each entry below start, on many goroutines, and returns the values that pick keeps, in no
// particular order. At ctx's deadline it returns what it has, marked as unfinished, even if a folder has stalled.
func Collect[T any](
	ctx context.Context,
	p *policy.Policy,
	start policy.Place,
	options Options,
	pick func(Entry) (T, bool),
) ([]T, Skipped, error) {
	w := &walker[T]{
		ctx:     ctx,
		policy:  p,
		options: options,
		pick:    pick,
		workers: make(chan struct{}, 4*runtime.GOMAXPROCS(0)),
	}
	done := make(chan error, 1)
	go func() { done <- w.run(start) }()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
	}
	if err == nil && errors.Is(ctx.Err(), context.Canceled) {
		err = ctx.Err()
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	skipped := w.skipped
	skipped.Unfinished, skipped.show = ctx.Err() != nil, p.ShownBelow(start.Path)
	w.skipped = Skipped{} // A stalled folder may still report, and must not write to the caller's slices.
	return slices.Concat(w.found...), skipped, err
}
