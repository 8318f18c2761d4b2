package search

import (
	"context"
	"errors"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const (
	// The index stops growing at maxIndexBytes, and has no filter for a file above maxIndexedFile.
	maxIndexBytes  = 256 << 20
	maxIndexedFile = 64 << 20
	// The index is dropped when no search has used it for this long.
	indexIdleTimeout = 15 * time.Minute
	// A search starts a build if it had to read buildThreshold bytes that were not indexed. Opening a file counts as
	// reading openingCost bytes.
	buildThreshold = 256 << 10
	openingCost    = 8 << 10
	// A build waits for buildDelay, so that the search's reply goes first, and may then run for buildTimeout.
	buildDelay   = 5 * time.Millisecond
	buildTimeout = 2 * time.Minute
)

// An index has a filter of each file's trigrams, kept as the note on its name in the walker's memory.
// Every search checks each file's stamp, so nothing has to tell the index of a change.
type index struct {
	policy *policy.Policy

	mu sync.Mutex
	// memory is nil before the first search, and again once expiry has dropped it.
	memory   *memory
	expiry   *time.Timer
	building bool
}

// A memory is the index's content: the walker's memory of the folders, and the size of the entries in it.
type memory struct {
	walk.Memory
	bytes atomic.Int64
}

// An entry is what is known of a file for as long as its stamp holds.
type entry struct {
	stamp  nofollow.Stamp
	filter filter
	// isUnsearchable says that there is no text to search. omission is what a search has to say of the file, if
	// anything.
	isUnsearchable bool
	omission       error
}

// size returns about how many bytes the entry takes.
func (known *entry) size() int64 {
	const overhead = 64
	return overhead + 8*int64(len(known.filter))
}

func newIndex(p *policy.Policy) *index { return &index{policy: p} }

// A query is one search's use of the index.
type query struct {
	index    *index
	memory   *memory
	trigrams trigramNeeds
	// unindexed is the cost, in bytes, of the files that the search has read and that were not in the index.
	unindexed atomic.Int64
}

// query starts a search for a pattern with these needs, and puts off the index's expiry.
func (x *index) query(needs regex.Needs) *query {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.memory == nil {
		x.memory = &memory{}
	}
	if x.expiry == nil {
		x.expiry = time.AfterFunc(indexIdleTimeout, x.drop)
	}
	x.expiry.Reset(indexIdleTimeout)
	return &query{index: x, memory: x.memory, trigrams: trigramsOf(needs)}
}

// drop forgets all entries, and returns their memory to the system.
func (x *index) drop() {
	x.mu.Lock()
	x.memory = nil
	x.mu.Unlock()
	debug.FreeOSMemory()
}

// A verdict is what the index knows of one file for one search.
type verdict int

const (
	notIndexed  verdict = iota // The file has no entry, or has changed since.
	mayMatch                   // The file must be read.
	cannotMatch                // The file lacks what the pattern needs, or has no text.
)

// judge returns the verdict on a file. With cannotMatch, it also returns what the search has to say of the file. It
// checks the file's stamp only if the verdict would be that the file need not be read.
func (q *query) judge(e walk.Entry) (verdict, error) {
	known, isKnown := e.Note.Load().(*entry)
	switch {
	case !isKnown:
		return notIndexed, nil
	case !known.isUnsearchable && known.filter.admits(q.trigrams):
		return mayMatch, nil
	case !known.holds(e):
		return notIndexed, nil
	}
	return cannotMatch, known.omission
}

// holds reports whether a file is unchanged since the entry was made.
func (known *entry) holds(e walk.Entry) bool {
	info, err := e.Dir.Stat(e.Name)
	return err == nil && known.stamp.Holds(info)
}

// countUnindexed records that the search has had to read a file of this size, which was not in the index.
func (q *query) countUnindexed(size int64) { q.unindexed.Add(openingCost + size) }

// finish ends a search, and starts a build in the background if the search has read enough files that were not indexed.
func (q *query) finish(t target) {
	x := q.index
	x.mu.Lock()
	defer x.mu.Unlock()
	if !canIndex || x.building || q.unindexed.Load() < buildThreshold || q.memory.bytes.Load() > maxIndexBytes {
		return
	}
	x.building = true
	time.AfterFunc(buildDelay, func() {
		q.memory.build(x.policy, t)
		x.mu.Lock()
		defer x.mu.Unlock()
		x.building = false
	})
}

// build adds an entry for each of the target's files that has none, or has changed.
func (m *memory) build(p *policy.Policy, t target) {
	ctx, cancel := context.WithTimeout(context.Background(), buildTimeout)
	defer cancel()
	began := time.Now()
	mapped := mappedForWriting()
	// A file that has changed since the mappings were read may have been mapped since.
	isSteady := func(info nofollow.Info) bool { return !info.MayHaveChangedSince(began) && !mapped[info.Inode] }
	// A file that the walk does not reach stays unindexed, so its errors do not matter.
	_, _, _ = walk.Collect(ctx, p, t.folder, t.walk, func(e walk.Entry) (struct{}, bool) {
		m.refresh(t, e, isSteady)
		return struct{}{}, false
	})
}

// refresh indexes one file, unless its entry still holds or the index is full.
func (m *memory) refresh(t target, e walk.Entry, isSteady func(nofollow.Info) bool) {
	old, isKnown := e.Note.Load().(*entry)
	if !e.Type.IsRegular() || m.bytes.Load() > maxIndexBytes || (isKnown && old.holds(e)) {
		return
	}
	if t.documents == nil && extract.IsNamed(e.Name) {
		return
	}
	fresh := readEntry(t, e, isSteady)
	if fresh == nil {
		return
	}
	e.Note.Store(fresh)
	if isKnown {
		m.bytes.Add(-old.size())
	}
	m.bytes.Add(fresh.size())
}

// readEntry reads a file, and returns its entry, or nil if it cannot be indexed now. isSteady reports whether every
// later change to a file is sure to change its stamp.
func readEntry(t target, e walk.Entry, isSteady func(nofollow.Info) bool) *entry {
	file, info, err := e.Dir.OpenLocal(e.Name)
	if err != nil {
		return nil
	}
	stamp := info.Stamp()
	src, err := t.sourceFor(e.Rel(), file, info, t.cachedText())
	if err == nil {
		defer src.Close()
	}
	if src.size > maxIndexedFile {
		return &entry{}
	}
	if !stamp.Holds(info) || !isSteady(info) {
		return nil
	}
	fresh := &entry{stamp: stamp, filter: newFilter(src.size)}
	if src.hasGaps {
		fresh.omission = errHasGaps
	}
	if err == nil {
		err = src.eachChunk(false, func(data []byte, _ bool) bool {
			fresh.filter = fresh.filter.with(asUTF8(data))
			return fresh.filter != nil
		})
	}
	if _, isRefusal := errors.AsType[extract.Refusal](err); isRefusal || errors.Is(err, textfile.ErrBinary) {
		return &entry{stamp: stamp, isUnsearchable: true, omission: err}
	}
	if err != nil {
		return nil
	}
	return fresh
}
