// Package walk goes through a tree as git would, under the policy, on all cores.
//
// It follows no links, leaves out what is denied or ignored, and reports all that it left out.
package walk

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const maxDepth = 512

// Options say how much of a tree to go through.
type Options struct {
	// IncludeIgnored takes in what ignore files name. A .git folder is never entered.
	IncludeIgnored bool
	// Depth is how many levels to take. Zero is all.
	Depth int
	// WantsFile, if set, picks files by their Rel. Only those count as skipped when ignored.
	WantsFile func(rel string) bool
}

// An Entry is a file, link or folder that the walk found.
type Entry struct {
	nofollow.Entry
	Dir *nofollow.Dir // holds it, and is open only until pick returns
	Rel string        // below the start, with forward slashes
}

// Collect gives what pick makes of each entry below start, in no order. pick runs
// on many goroutines. At ctx's deadline Collect returns what it has, marked as
// unfinished, even if a folder's listing has stalled.
func Collect[T any](ctx context.Context, p *policy.Policy, start policy.Place, options Options, pick func(Entry) (T, bool)) ([]T, Skipped, error) {
	w := &walker[T]{ctx: ctx, policy: p, options: options, pick: pick, helpers: make(chan struct{}, 4*runtime.GOMAXPROCS(0))}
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
	found, skipped := slices.Concat(w.found...), w.skipped
	w.skipped, skipped.Unfinished = Skipped{}, ctx.Err() != nil // a stalled folder may still report
	return found, skipped, err
}

type walker[T any] struct {
	ctx     context.Context //nolint:containedctx // a walker lives for one call
	policy  *policy.Policy
	options Options
	pick    func(Entry) (T, bool)
	helpers chan struct{}

	mu      sync.Mutex
	found   [][]T
	skipped Skipped
}

// A folder is one that is still to be listed.
type folder struct {
	name, rel string // rel is empty or ends in a slash
	depth     int
	ignores   *ignores
}

func (w *walker[T]) run(start policy.Place) error {
	dir, err := nofollow.OpenDir(start.Path)
	if err != nil {
		return err
	}
	top := folder{}
	if !w.options.IncludeIgnored {
		top.ignores = ignoresAbove(start)
	}
	return w.walk(dir, top, func() {})
}

// walk closes dir. It calls idle when it has nothing left to do but wait for others.
func (w *walker[T]) walk(dir *nofollow.Dir, at folder, idle func()) error {
	defer dir.Close()
	var others sync.WaitGroup
	defer others.Wait()
	defer idle()

	below, err := w.list(dir, at)
	for _, sub := range below {
		select {
		case w.helpers <- struct{}{}:
			others.Go(func() { w.enter(dir, sub, func() { <-w.helpers }) })
		default:
			w.enter(dir, sub, func() {})
		}
	}
	return err
}

func (w *walker[T]) enter(parent *nofollow.Dir, at folder, idle func()) {
	dir, err := parent.Sub(at.name)
	if err != nil {
		idle()
	} else {
		err = w.walk(dir, at, idle)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.add(nil, Skipped{Unreadable: []string{at.rel}})
	}
}

// list picks from one folder's entries, and gives the folders to enter.
func (w *walker[T]) list(dir *nofollow.Dir, at folder) (below []folder, err error) {
	entries, err := dir.List()
	if !w.options.IncludeIgnored {
		at.ignores = at.ignores.within(dir, entries)
	}
	var found []T
	var skipped Skipped
	hides := w.policy.HidesIn(dir.Path())
	for _, entry := range entries {
		if w.ctx.Err() != nil {
			below = nil
			break
		}
		if hides(entry.Name) {
			skipped.Denied++
			continue
		}
		rel, isFolder := at.rel+entry.Name, entry.Type.IsDir()
		if !isFolder && w.options.WantsFile != nil && !w.options.WantsFile(rel) {
			continue
		}
		isGit, enters := entry.Name == gitFolder, isFolder && at.depth+1 != w.options.Depth
		ignored, inside := at.ignores.judge(entry.Name, isFolder)
		switch {
		case isFolder && (ignored || (isGit && !w.options.IncludeIgnored)):
			skipped.Ignored = append(skipped.Ignored, rel+"/")
			continue
		case ignored:
			skipped.Ignored = append(skipped.Ignored, rel)
			continue
		case enters && at.depth == maxDepth:
			skipped.Unreadable = append(skipped.Unreadable, rel+"/")
		case enters && isGit:
			skipped.Repositories++
		case enters:
			below = append(below, folder{entry.Name, rel + "/", at.depth + 1, inside})
		}
		if picked, keep := w.pick(Entry{entry, dir, rel}); keep {
			found = append(found, picked)
		}
	}
	w.add(found, skipped)
	return below, err
}

func (w *walker[T]) add(found []T, skipped Skipped) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.found = append(w.found, found)
	w.skipped.add(skipped)
}
