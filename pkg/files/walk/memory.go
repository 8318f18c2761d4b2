package walk

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const maxRemembered = 2_000_000

// A Memory lets walks under one policy skip the listing and the judging of folders that have not changed.
// The zero Memory is ready, and safe for concurrent use.
type Memory struct {
	folders sync.Map // of *listing, by path
	entries atomic.Int64
}

// A listing never changes, apart from its notes.
type listing struct {
	stamp   nofollow.Stamp // zero if it cannot be relied on
	entries []nofollow.Entry
	notes   []atomic.Value

	rules    string // the key of the rules that gave the verdicts
	verdicts []verdict
}

type verdict struct {
	hidden, ignored bool
	inside          *ignores
}

// list reads a folder if it must. It gives the listing from memory, or one with that one's notes.
func (m *Memory) list(dir *nofollow.Dir) (*listing, error) {
	if m == nil {
		entries, err := dir.List()
		return &listing{entries: entries}, err
	}
	info, _ := dir.Describe() // without it, the folder is listed every time
	remembered, _ := m.folders.Load(dir.Path())
	old, isKnown := remembered.(*listing)
	if isKnown && old.stamp.Holds(info) {
		return old, nil
	}
	l := &listing{stamp: info.Stamp()}
	var err error
	if l.entries, err = dir.List(); err != nil {
		l.stamp = nofollow.Stamp{}
	}
	byName := func(a, b nofollow.Entry) int { return strings.Compare(a.Name, b.Name) }
	slices.SortFunc(l.entries, byName)
	l.notes = make([]atomic.Value, len(l.entries))
	for i := 0; isKnown && i < len(old.entries); i++ {
		if at, kept := slices.BinarySearchFunc(l.entries, old.entries[i], byName); kept && old.notes[i].Load() != nil {
			l.notes[at].Store(old.notes[i].Load())
		}
	}
	return l, err
}

func (m *Memory) keep(path string, l *listing) {
	if m == nil || m.entries.Load() > maxRemembered {
		return
	}
	added := len(l.entries)
	previous, _ := m.folders.Swap(path, l)
	if old, replaced := previous.(*listing); replaced {
		added -= len(old.entries)
	}
	m.entries.Add(int64(added))
}
