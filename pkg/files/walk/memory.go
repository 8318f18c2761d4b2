package walk

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// maxRememberedEntries bounds a Memory. Once it has this many entries, it takes no more listings.
const maxRememberedEntries = 2_000_000

// A Memory lets walks under one policy skip the listing and the judging of folders that have not changed.
// The zero Memory is ready, and safe for concurrent use.
type Memory struct {
	folders sync.Map     // It maps the path of a folder to its *listing.
	entries atomic.Int64 // The number of entries in all the listings.
}

// A listing is the entries of one folder, with what the policy and the ignore rules say of each. Walks share it, so it
// never changes, apart from its notes.
type listing struct {
	stamp   nofollow.Stamp // The state of the folder when it was read, or zero if that cannot be relied on.
	entries []nofollow.Entry
	notes   []atomic.Value // The Entry.Note of each entry. It is nil in a walk without a Memory.

	rulesKey string    // The key of the ignore rules that gave the verdicts.
	verdicts []verdict // One for each entry, or nil until the entries have been judged.
}

// A verdict says whether a walk leaves an entry out.
type verdict struct {
	hidden  bool         // The policy denies the entry.
	ignored bool         // An ignore file names the entry.
	inside  *ignoreRules // For a folder, the rules that reach into it.
}

// list returns the remembered listing of a folder if the folder has not changed. Otherwise it reads the folder, and
// carries over the notes of the entries that are still there. A nil Memory always reads.
func (m *Memory) list(dir *nofollow.Dir) (*listing, error) {
	if m == nil {
		entries, err := dir.List()
		return &listing{entries: entries}, err
	}
	info, _ := dir.Describe() // A folder that cannot be described is read every time.
	remembered, _ := m.folders.Load(dir.Path())
	old, isKnown := remembered.(*listing)
	if isKnown && old.stamp.Holds(info) {
		return old, nil
	}
	stamp := info.Stamp()
	entries, err := dir.List()
	if err != nil {
		stamp = nofollow.Stamp{}
	}
	slices.SortFunc(entries, compareNames)
	fresh := &listing{stamp: stamp, entries: entries, notes: make([]atomic.Value, len(entries))}
	if isKnown {
		fresh.copyNotes(old)
	}
	return fresh, err
}

// copyNotes gives each entry the note that an entry of the same name has in an older listing.
func (l *listing) copyNotes(old *listing) {
	for i, entry := range old.entries {
		at, found := slices.BinarySearchFunc(l.entries, entry, compareNames)
		note := old.notes[i].Load()
		if found && note != nil {
			l.notes[at].Store(note)
		}
	}
}

func compareNames(a, b nofollow.Entry) int { return strings.Compare(a.Name, b.Name) }

// remember stores the listing of the folder at path, unless the Memory is nil or full.
func (m *Memory) remember(path string, l *listing) {
	if m == nil || m.entries.Load() > maxRememberedEntries {
		return
	}
	added := len(l.entries)
	previous, _ := m.folders.Swap(path, l)
	if old, replaced := previous.(*listing); replaced {
		added -= len(old.entries)
	}
	m.entries.Add(int64(added))
}
