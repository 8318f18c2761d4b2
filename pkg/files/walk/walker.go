package walk

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// maxDepth is how many levels of folders a walk enters. Deeper folders are reported as unreadable.
const maxDepth = 512

// A walker is the state of one call of Collect.
type walker[T any] struct {
	ctx     context.Context //nolint:containedctx // A walker lives for one call.
	policy  *policy.Policy
	options Options
	pick    func(Entry) (T, bool)
	// workers is a semaphore with a slot for each extra goroutine that is at work.
	workers chan struct{}

	mu      sync.Mutex // It guards found and skipped.
	found   [][]T
	skipped Skipped
}

// A folder is a folder that the walk has yet to list.
type folder struct {
	name  string
	rel   string       // The path below the start, which is empty or ends in a slash.
	depth int          // The start has depth zero.
	rules *ignoreRules // The rules that reach the folder from above.
}

// run walks the whole tree, and returns an error only if the start itself cannot be read.
func (w *walker[T]) run(start policy.Place) error {
	dir, err := nofollow.OpenDir(start.Path)
	if err != nil {
		return err
	}
	top := folder{}
	if !w.options.IncludeIgnored {
		top.rules = ignoresAbove(start)
	}
	return w.walk(dir, top, func() {})
}

// walk goes through an open folder and all below it, and closes dir. It calls release, which frees the goroutine's
// slot, as soon as it has nothing left to do but wait for other goroutines.
func (w *walker[T]) walk(dir *nofollow.Dir, at folder, release func()) error {
	defer dir.Close()
	var others sync.WaitGroup
	defer others.Wait()
	defer release()

	below, err := w.list(dir, at)
	for _, sub := range below {
		if w.tryAcquireWorker() {
			others.Go(func() { w.enter(dir, sub, w.releaseWorker) })
		} else {
			w.enter(dir, sub, func() {})
		}
	}
	return err
}

// enter opens a folder in parent and walks it, or records that it is unreadable. It calls release as walk does.
func (w *walker[T]) enter(parent *nofollow.Dir, at folder, release func()) {
	dir, err := parent.Sub(at.name)
	if err != nil {
		release()
	} else {
		err = w.walk(dir, at, release)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.add(nil, Skipped{Unreadable: []string{at.rel}})
	}
}

// judge returns a folder's listing with a verdict for each entry, from the Memory if nothing has changed.
func (w *walker[T]) judge(dir *nofollow.Dir, at folder) (*listing, error) {
	rules := at.rules
	l, err := w.options.Memory.list(dir)
	if !w.options.IncludeIgnored {
		rules = rules.withRulesIn(dir, l.entries)
	}
	key := rules.key()
	if l.verdicts != nil && l.rulesKey == key {
		return l, nil
	}
	l = &listing{
		stamp:    l.stamp,
		entries:  l.entries,
		notes:    l.notes,
		rulesKey: key,
		verdicts: make([]verdict, len(l.entries)),
	}
	hides := w.policy.HidesIn(dir.Path())
	for i, entry := range l.entries {
		if w.isStopped(i) {
			return &listing{}, err // A listing that is judged in part must not be remembered.
		}
		v := &l.verdicts[i]
		if hides(entry.Name) {
			v.hidden = true
		} else if w.options.Memory != nil || w.wants(entry, at.rel) {
			v.ignored, v.inside = rules.judge(entry.Name, entry.Type.IsDir())
		}
	}
	w.options.Memory.remember(dir.Path(), l)
	return l, err
}

// isStopped reports whether the walk's context has ended. It asks only at every 64th entry of a folder, which is
// often enough even if each entry meets thousands of ignore rules.
func (w *walker[T]) isStopped(entry int) bool { return entry%64 == 63 && w.ctx.Err() != nil }

// wants reports whether the caller's filters let an entry through.
func (w *walker[T]) wants(entry nofollow.Entry, parentRel string) bool {
	if entry.Type.IsDir() {
		return w.options.SkipsFolder == nil || !w.options.SkipsFolder(parentRel+entry.Name)
	}
	return w.options.WantsFile == nil || w.options.WantsFile(parentRel+entry.Name)
}

// list picks from one folder's entries, records those that it leaves out, and returns the folders to enter.
func (w *walker[T]) list(dir *nofollow.Dir, at folder) (below []folder, err error) {
	l, err := w.judge(dir, at)
	var skipped Skipped
	taken := make([]int32, 0, len(l.entries))
	for i, entry := range l.entries {
		if w.isStopped(i) {
			return nil, err
		}
		v := l.verdicts[i]
		isFolder := entry.Type.IsDir()
		isGit := entry.Name == gitFolder
		enters := isFolder && at.depth+1 != w.options.Depth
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
			rel := at.rel + entry.Name + "/"
			below = append(below, folder{name: entry.Name, rel: rel, depth: at.depth + 1, rules: v.inside})
		}
		taken = append(taken, int32(i))
	}
	w.add(nil, skipped)
	w.pickAll(Entry{Dir: dir, parentRel: at.rel}, l, taken)
	if w.ctx.Err() != nil {
		return nil, err
	}
	return below, err
}

// pickAll calls pick for the entries of a listing that have these indexes, and hands half of a large folder to any
// worker that falls idle. The template has the fields that all entries of the folder share.
func (w *walker[T]) pickAll(template Entry, l *listing, indexes []int32) {
	const minShare = 64
	var others sync.WaitGroup
	defer others.Wait()
	var found []T
	for ; len(indexes) > 0 && w.ctx.Err() == nil; indexes = indexes[1:] {
		half := len(indexes) / 2
		if half >= minShare && len(w.workers) < runtime.GOMAXPROCS(0) && w.tryAcquireWorker() {
			theirs := indexes[half:]
			indexes = indexes[:half]
			others.Go(func() {
				w.pickAll(template, l, theirs)
				w.releaseWorker()
			})
		}
		entry := template
		entry.Entry = l.entries[indexes[0]]
		if l.notes != nil {
			entry.Note = &l.notes[indexes[0]]
		}
		if picked, keep := w.pick(entry); keep {
			found = append(found, picked)
		}
	}
	w.add(found, Skipped{})
}

// tryAcquireWorker takes a slot for one more goroutine if one is free, and reports whether it did.
func (w *walker[T]) tryAcquireWorker() bool {
	select {
	case w.workers <- struct{}{}:
		return true
	default:
		return false
	}
}

func (w *walker[T]) releaseWorker() { <-w.workers }

// add merges a part of the results into the walk's.
func (w *walker[T]) add(found []T, skipped Skipped) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if found != nil {
		w.found = append(w.found, found)
	}
	w.skipped.add(skipped)
}
