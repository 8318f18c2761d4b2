// Package repomap summarizes a folder of source code: its layout, and the symbols that most of its files use.
//
// Start at Mapper.Survey. It reads only syntax, so it needs no language server and no index.
package repomap

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const (
	defaultMapSize = 8000
	minMapSize     = 1000
	// noteRoom is what the largest map leaves free of a reply.
	noteRoom = 5000
	// maxFileSize leaves out files that are generated or bundled.
	maxFileSize = 512 << 10
)

// A Mapper surveys folders. It remembers what it has read for a while, and reads a file again only if that has changed.
// It is safe for concurrent use.
type Mapper struct {
	policy *policy.Policy
	// serials numbers the readings of files.
	serials atomic.Uint64

	mu     sync.Mutex
	memory *walk.Memory
	expiry *time.Timer
	// last is the latest survey, whose ranking holds for as long as the same readings make it up.
	last *Survey
}

// New returns a Mapper of the folders that a policy allows.
func New(p *policy.Policy) *Mapper { return &Mapper{policy: p} }

// A Survey is what a walk through a folder has found.
type Survey struct {
	// Paths are those of all the files, from the folder and with forward slashes.
	Paths []string

	folder  string
	policy  *policy.Policy
	skipped walk.Skipped
	// languages counts the files in each, and fingerprint stands for the set of their readings.
	languages   map[string]int
	fingerprint uint64
	ranked      []candidate
}

// Survey goes through a folder.
func (m *Mapper) Survey(ctx context.Context, folder policy.Place) (*Survey, error) {
	type file struct {
		rel string
		*reading
	}
	memory, last := m.recall()
	found, skipped, err := walk.Collect(
		ctx,
		m.policy,
		folder,
		walk.Options{Memory: memory},
		func(e walk.Entry) (file, bool) {
			rel := e.Rel()
			return file{rel: rel, reading: m.read(ctx, e, rel)}, !e.Type.IsDir()
		},
	)
	if err != nil {
		return nil, err
	}
	s := &Survey{folder: folder.Path, policy: m.policy, skipped: skipped, languages: map[string]int{}}
	var readings []*reading
	for _, f := range found {
		s.Paths = append(s.Paths, f.rel)
		if f.reading != nil {
			readings = append(readings, f.reading)
			s.languages[f.language]++
			s.fingerprint += maphash.Comparable(seed, f.serial)
		}
	}
	if last != nil && last.fingerprint == s.fingerprint {
		s.ranked = last.ranked
	} else {
		s.ranked = bestFirst(readings)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.last = s
	return s, nil
}

var seed = maphash.MakeSeed()

// recall returns what is remembered, and puts off its expiry.
func (m *Mapper) recall() (*walk.Memory, *Survey) {
	const lifetime = 15 * time.Minute
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.memory == nil {
		m.memory = &walk.Memory{}
		m.expiry = time.AfterFunc(lifetime, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.memory, m.last = nil, nil
		})
	}
	m.expiry.Reset(lifetime)
	return m.memory, m.last
}

// read returns the reading of a file, or nil if its symbols do not count.
func (m *Mapper) read(ctx context.Context, e walk.Entry, rel string) *reading {
	language := outline.LanguageOf(e.Name)
	if language == nil || !e.Type.IsRegular() || IsVendored(rel) {
		return nil
	}
	info, err := e.Dir.Stat(e.Name)
	if err != nil || info.Size > maxFileSize || info.IsPlaceholder {
		return nil
	}
	isSecondary := IsSecondary(rel)
	if known, isKnown := e.Note.Load().(*reading); isKnown && known.isSecondary == isSecondary &&
		known.stamp.Holds(info) {
		return known
	}
	path := e.Dir.Join(e.Name)
	fresh := &reading{stamp: info.Stamp(), serial: m.serials.Add(1), language: language.Name, isSecondary: isSecondary}
	text, err := files.ReadSource(m.policy, path)
	if err != nil {
		return nil
	}
	fresh.fill(ctx, path, textfile.LinesOf(text), language)
	if ctx.Err() == nil {
		e.Note.Store(fresh)
	}
	return fresh
}

// Languages returns the languages with their counts of files, the most used first.
func (s *Survey) Languages() string {
	names := slices.SortedFunc(maps.Keys(s.languages), func(a, b string) int {
		return cmp.Or(s.languages[b]-s.languages[a], strings.Compare(a, b))
	})
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%s)", name, reply.Count(s.languages[name], "file"))
	}
	return cmp.Or(strings.Join(names, ", "), "none known")
}

// Map returns the layout and the most used symbols in about size bytes. A size of zero asks for the default.
func (s *Survey) Map(size int) string {
	size = min(max(cmp.Or(size, defaultMapSize), minMapSize), int(reply.NewBudget(noteRoom)))
	notes := s.skipped.Plain() + "\n[from syntax alone]"
	room := size - len(notes)
	text := fmt.Sprintf("%s: %s\n", reply.OneLine(s.folder), reply.Count(len(s.Paths), "file"))
	text += layout(s.Paths, (room-len(text))/3, s.policy.ShownBelow(s.folder))
	text += mostUsed(s.ranked, reply.Budget(room-len(text)), s.policy.Shown)
	return strings.TrimSuffix(text, "\n") + notes
}
