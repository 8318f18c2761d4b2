package search

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const (
	maxIndexBytes  = 256 << 20
	maxIndexedFile = 64 << 20
	// The index is dropped when no search has used it for this long.
	indexLife = 15 * time.Minute
	// A search starts a build when what it had to read unindexed costs this much, counted in bytes.
	worthBuilding, costOfOpening = 256 << 10, 8 << 10
)

// An index has a filter of each file's trigrams, kept as the note on its name in the walker's memory.
// Every search checks each file's stamp, so nothing has to tell the index of a change.
type index struct {
	policy *policy.Policy

	mu       sync.Mutex
	memory   *memory
	expiry   *time.Timer
	building bool
}

type memory struct {
	walk.Memory
	bytes atomic.Int64
}

// An entry is what is known of a file for as long as its stamp holds.
type entry struct {
	stamp    nofollow.Stamp
	filter   filter // nil lets every search through
	isBinary bool
}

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
	unserved atomic.Int64
}

func (x *index) query(needs regex.Needs) *query {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.memory == nil {
		x.memory = &memory{}
	}
	if x.expiry == nil {
		x.expiry = time.AfterFunc(indexLife, x.drop)
	}
	x.expiry.Reset(indexLife)
	return &query{index: x, memory: x.memory, trigrams: trigramsOf(needs)}
}

func (x *index) drop() {
	x.mu.Lock()
	x.memory = nil
	x.mu.Unlock()
	debug.FreeOSMemory()
}

type verdict int

const (
	notIndexed verdict = iota
	mayMatch
	cannotMatch
	isBinary
)

// judge spares the check of the stamp for a file that will be read anyway.
func (q *query) judge(e walk.Entry) verdict {
	known, isKnown := e.Note.Load().(*entry)
	switch {
	case !isKnown:
		return notIndexed
	case !known.isBinary && known.filter.admits(q.trigrams):
		return mayMatch
	case !known.holds(e):
		return notIndexed
	case known.isBinary:
		return isBinary
	}
	return cannotMatch
}

func (known *entry) holds(e walk.Entry) bool {
	info, err := e.Dir.Stat(e.Name)
	return err == nil && known.stamp.Holds(info)
}

func (q *query) missed(size int64) { q.unserved.Add(costOfOpening + size) }

// finish starts a build behind the search, if one is worth it.
func (q *query) finish(t target) {
	x := q.index
	x.mu.Lock()
	defer x.mu.Unlock()
	if !canIndex || x.building || q.unserved.Load() < worthBuilding || q.memory.bytes.Load() > maxIndexBytes {
		return
	}
	x.building = true
	time.AfterFunc(5*time.Millisecond, func() { // the reply goes first
		q.memory.build(x.policy, t)
		x.mu.Lock()
		defer x.mu.Unlock()
		x.building = false
	})
}

func (m *memory) build(p *policy.Policy, t target) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	began, mapped := time.Now(), mappedForWriting()
	_, _, _ = walk.Collect(ctx, p, t.folder, t.walk, func(e walk.Entry) (struct{}, bool) {
		old, isKnown := e.Note.Load().(*entry)
		if !e.Type.IsRegular() || m.bytes.Load() > maxIndexBytes || (isKnown && old.holds(e)) {
			return struct{}{}, false
		}
		// One that has changed since the mappings were read may have been mapped since.
		if fresh := read(e, func(info nofollow.Info) bool {
			return !info.MayHaveChangedSince(began) && !mapped[info.Inode]
		}); fresh != nil {
			if e.Note.Store(fresh); isKnown {
				m.bytes.Add(-old.size())
			}
			m.bytes.Add(fresh.size())
		}
		return struct{}{}, false
	})
}

// read gives nil if the file cannot be indexed now.
func read(e walk.Entry, isSteady func(nofollow.Info) bool) *entry {
	file, info, err := e.Dir.Open(e.Name, os.O_RDONLY)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info.Size > maxIndexedFile {
		return &entry{}
	}
	fresh := &entry{stamp: info.Stamp(), filter: newFilter(info.Size)}
	if !fresh.stamp.Holds(info) || !isSteady(info) {
		return nil
	}
	err = source{File: file, size: info.Size}.eachChunk(false, func(data []byte, _ bool) bool {
		fresh.filter = fresh.filter.with(asUTF8(data))
		return fresh.filter != nil
	})
	if fresh.isBinary = errors.Is(err, textfile.ErrBinary); fresh.isBinary {
		fresh.filter = nil
	} else if err != nil {
		return nil
	}
	return fresh
}
