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
	"sync/atomic"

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
	// WantsIgnoredFiles takes those files even if they are ignored, unless their folder is.
	WantsIgnoredFiles bool
	// SkipsFolder, if set, leaves folders out by their Rel.
	SkipsFolder func(rel string) bool
	Memory      *Memory
}

// An Entry is a file, link or folder that the walk found.
type Entry struct {
	nofollow.Entry
	Dir *nofollow.Dir // holds it, and is open only until pick returns
	// Note is the caller's to fill, in a walk with a Memory. It stays with the name, whatever becomes of the file.
	Note *atomic.Value

	above string
}

// Rel is its path below the start, with forward slashes.
func (e Entry) Rel() string { return e.above + e.Name }

// Collect gives what pick makes of each entry below start, in no order. pick runs
// on many goroutines. At ctx's deadline Collect returns what it has, marked as
// unfinished, even if a folder's listing has stalled.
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
		helpers: make(chan struct{}, 4*runtime.GOMAXPROCS(0)),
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

// judge gives a folder's entries, each with its verdict.
func (w *walker[T]) judge(dir *nofollow.Dir, at folder) (*listing, error) {
	rules := at.ignores
	l, err := w.options.Memory.list(dir)
	if !w.options.IncludeIgnored {
		rules = rules.within(dir, l.entries)
	}
	key := rules.key()
	if l.verdicts != nil && l.rules == key {
		return l, nil
	}
	l = &listing{
		stamp:    l.stamp,
		entries:  l.entries,
		notes:    l.notes,
		rules:    key,
		verdicts: make([]verdict, len(l.entries)),
	}
	hides := w.policy.HidesIn(dir.Path())
	for i, entry := range l.entries {
		if w.isStopped(i) {
			return &listing{}, err // a listing that is judged in part must not be remembered
		}
		if v := &l.verdicts[i]; hides(entry.Name) {
			v.hidden = true
		} else if w.options.Memory != nil || w.wants(entry, at.rel) {
			v.ignored, v.inside = rules.judge(entry.Name, entry.Type.IsDir())
		}
	}
	w.options.Memory.keep(dir.Path(), l)
	return l, err
}

// isStopped asks the context at every so many entries of a folder, each of which may meet thousands of ignore rules.
func (w *walker[T]) isStopped(entry int) bool { return entry%64 == 63 && w.ctx.Err() != nil }

func (w *walker[T]) wants(entry nofollow.Entry, above string) bool {
	if entry.Type.IsDir() {
		return w.options.SkipsFolder == nil || !w.options.SkipsFolder(above+entry.Name)
	}
	return w.options.WantsFile == nil || w.options.WantsFile(above+entry.Name)
}

// list picks from one folder's entries, and gives the folders to enter.
func (w *walker[T]) list(dir *nofollow.Dir, at folder) (below []folder, err error) {
	l, err := w.judge(dir, at)
	var skipped Skipped
	taken := make([]int32, 0, len(l.entries))
	for i, entry := range l.entries {
		if w.isStopped(i) {
			return nil, err
		}
		v, isFolder := l.verdicts[i], entry.Type.IsDir()
		isGit, enters := entry.Name == gitFolder, isFolder && at.depth+1 != w.options.Depth
		switch {
		case v.hidden:
			skipped.Denied++
			continue
		case !w.wants(entry, at.rel):
			continue
		case isFolder && (v.ignored || (isGit && !w.options.IncludeIgnored)):
			skipped.Ignored = append(skipped.Ignored, at.rel+entry.Name+"/")
			continue
		case v.ignored && !w.options.WantsIgnoredFiles:
			skipped.Ignored = append(skipped.Ignored, at.rel+entry.Name)
			continue
		case enters && at.depth == maxDepth:
			skipped.Unreadable = append(skipped.Unreadable, at.rel+entry.Name+"/")
		case enters && isGit:
			skipped.Repositories++
		case enters:
			below = append(below, folder{entry.Name, at.rel + entry.Name + "/", at.depth + 1, v.inside})
		}
		taken = append(taken, int32(i))
	}
	w.add(nil, skipped)
	if w.pickAll(Entry{Dir: dir, above: at.rel}, l, taken); w.ctx.Err() != nil {
		return nil, err
	}
	return below, err
}

// pickAll shares a large folder with any helper that falls idle.
func (w *walker[T]) pickAll(e Entry, l *listing, entries []int32) {
	const worthSharing = 64
	var others sync.WaitGroup
	defer others.Wait()
	var found []T
	for ; len(entries) > 0 && w.ctx.Err() == nil; entries = entries[1:] {
		if half := len(entries) / 2; half >= worthSharing && len(w.helpers) < runtime.GOMAXPROCS(0) {
			select {
			case w.helpers <- struct{}{}:
				like, theirs := e, entries[half:]
				entries = entries[:half]
				others.Go(func() {
					w.pickAll(like, l, theirs)
					<-w.helpers
				})
			default:
			}
		}
		if e.Entry = l.entries[entries[0]]; l.notes != nil {
			e.Note = &l.notes[entries[0]]
		}
		if picked, keep := w.pick(e); keep {
			found = append(found, picked)
		}
	}
	w.add(found, Skipped{})
}

func (w *walker[T]) add(found []T, skipped Skipped) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if found != nil {
		w.found = append(w.found, found)
	}
	w.skipped.add(skipped)
}
