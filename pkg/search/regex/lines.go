package regex

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"unicode/utf8"
)

// A Matcher is for one goroutine at a time.
type Matcher struct {
	dfa
	// found has where each seeker's literal next comes.
	found []int
}

// Matcher gives one that has learnt from earlier texts, if any has been released.
// Once ctx has ended it may miss matches, so the caller must check ctx before it trusts a result.
func (p *Pattern) Matcher(ctx context.Context) *Matcher {
	if m, released := p.matchers.Get().(*Matcher); released {
		m.ctx = ctx
		return m
	}
	m := &Matcher{dfa: dfa{Pattern: p, ctx: ctx}, found: make([]int, len(p.seekers))}
	m.reset()
	return m
}

// Release gives the Matcher back.
func (m *Matcher) Release() {
	m.ctx = nil
	m.matchers.Put(m)
}

// MayMatch is a quick test that is true of all text with a match, whatever its line endings.
func (m *Matcher) MayMatch(data []byte) bool {
	isFound := func(s seeker) bool { return m.seek(&s, data, 0) < len(data) }
	return len(m.seekers) == 0 || slices.ContainsFunc(m.seekers, isFound)
}

// seek is a seeker's find, in stretches between which the context is asked. A line may have hundreds of megabytes,
// and a pattern dozens of seekers.
func (m *Matcher) seek(s *seeker, data []byte, from int) int {
	const stretch = 1 << 20
	for ; len(data)-from > stretch+len(s.literal); from += stretch {
		if m.ctx.Err() != nil {
			return len(data)
		}
		part := data[:from+stretch+len(s.literal)]
		if at := s.find(part, from); at < len(part) {
			return at
		}
	}
	return s.find(data, from)
}

// SeeksOnlyASCII reports whether MayMatch is also right about text in a single-byte encoding.
func (m *Matcher) SeeksOnlyASCII() bool {
	return !slices.ContainsFunc(
		m.seekers,
		func(s seeker) bool { return len(s.literal) > utf8.RuneCountInString(s.literal) },
	)
}

// Lines gives the start and the end, before its newline, of each line that a match touches.
func (m *Matcher) Lines(data []byte) iter.Seq2[int, int] {
	if m.Multiline {
		return m.spannedLines(data)
	}
	return func(yield func(int, int) bool) {
		for i := range m.found {
			m.found[i] = -1
		}
		for from := 0; from < len(data); {
			at := m.candidate(data, from)
			if at < 0 {
				return
			}
			start, end := lineAround(data, from, at)
			if (len(m.seekers) == 0 || m.end(data[start:end]) >= 0) && !yield(start, end) {
				return
			}
			from = end + 1
		}
	}
}

func lineAround(data []byte, from, at int) (start, end int) {
	if end = bytes.IndexByte(data[at:], '\n'); end < 0 {
		end = len(data) - at
	}
	return from + bytes.LastIndexByte(data[from:at], '\n') + 1, at + end
}

// candidate gives a place in the next line that may match, or with no seekers the next that does.
func (m *Matcher) candidate(data []byte, from int) int {
	if len(m.seekers) == 0 {
		if end := m.end(data[from:]); end >= 0 {
			return from + end
		}
		return -1
	}
	for i := range m.seekers {
		if m.found[i] < from {
			m.found[i] = m.seek(&m.seekers[i], data, from)
		}
	}
	if at := slices.Min(m.found); at < len(data) {
		return at
	}
	return -1
}

func (m *Matcher) spannedLines(data []byte) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		if !m.MayMatch(data) || m.end(data) < 0 {
			return
		}
		next := 0 // the start of the first line that has not been given
		for match := range m.All(m.ctx, data) {
			for at := max(match[0], next); at <= max(match[1]-1, match[0]) && next < len(data); at = next {
				start, end := lineAround(data, next, at)
				if next = end + 1; !yield(start, end) {
					return
				}
			}
		}
	}
}

// Locate gives about where the first match in a line starts, or zero.
func (m *Matcher) Locate(line []byte) int {
	const reach = 250
	end := max(m.end(line), 0)
	near := max(end-reach, 0)
	for match := range m.All(m.ctx, line[near:min(end+reach, len(line))]) {
		return near + match[0]
	}
	return near
}
