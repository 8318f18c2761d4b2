package regex

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"unicode/utf8"
)

// A Matcher finds the lines that match a Pattern. It is for one goroutine at a time.
type Matcher struct {
	dfa
	// found has, for each seeker, the offset at which its literal next comes in the text that Lines is going through.
	found []int
}

// Matcher returns a Matcher, which the caller should release. It reuses a released one if it can, with the DFA that it
// has built. Once ctx has ended the Matcher may miss matches, so the caller must check ctx before it trusts a result.
func (p *Pattern) Matcher(ctx context.Context) *Matcher {
	if m, released := p.matchers.Get().(*Matcher); released {
		m.ctx = ctx
		return m
	}
	m := &Matcher{dfa: dfa{Pattern: p, ctx: ctx}, found: make([]int, len(p.seekers))}
	m.reset()
	return m
}

// Release hands the Matcher back to its Pattern. It must not be used afterwards.
func (m *Matcher) Release() {
	m.ctx = nil
	m.matchers.Put(m)
}

// MayMatch is a quick test that reports true for all text with a match, whatever its line endings.
func (m *Matcher) MayMatch(data []byte) bool {
	isFound := func(s seeker) bool { return m.seek(&s, data, 0) < len(data) }
	return len(m.seekers) == 0 || slices.ContainsFunc(m.seekers, isFound)
}

// seek returns what the seeker's find does, but looks at the context after each megabyte, and returns len(data) if that
// has ended. A line may have hundreds of megabytes, and a pattern dozens of seekers.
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
	hasWideCharacter := func(s seeker) bool { return len(s.literal) > utf8.RuneCountInString(s.literal) }
	return !slices.ContainsFunc(m.seekers, hasWideCharacter)
}

// Lines returns the start and the end, before its newline, of each line that a match touches.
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
			isMatch := len(m.seekers) == 0 || m.matchEnd(data[start:end]) >= 0
			if isMatch && !yield(start, end) {
				return
			}
			from = end + 1
		}
	}
}

// lineAround returns the start and the end, before its newline, of the line that has the offset at. It looks back no
// further than from.
func lineAround(data []byte, from, at int) (start, end int) {
	start = from + bytes.LastIndexByte(data[from:at], '\n') + 1
	if rest := bytes.IndexByte(data[at:], '\n'); rest >= 0 {
		return start, at + rest
	}
	return start, len(data)
}

// candidate returns an offset in the next line that may match, or -1 if there is none. With no seekers, that line does
// match.
func (m *Matcher) candidate(data []byte, from int) int {
	if len(m.seekers) == 0 {
		if end := m.matchEnd(data[from:]); end >= 0 {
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

// spannedLines is Lines for a multiline pattern.
func (m *Matcher) spannedLines(data []byte) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		if !m.MayMatch(data) || m.matchEnd(data) < 0 {
			return
		}
		next := 0 // This is the start of the first line that has not been yielded.
		for match := range m.All(m.ctx, data) {
			lastByte := max(match[1]-1, match[0])
			for at := max(match[0], next); at <= lastByte && next < len(data); at = next {
				start, end := lineAround(data, next, at)
				next = end + 1
				if !yield(start, end) {
					return
				}
			}
		}
	}
}

// Matches reports whether one line has a match.
func (m *Matcher) Matches(line []byte) bool { return m.matchEnd(line) >= 0 }

// Locate returns about where the first match in a line starts, or zero if there is none.
func (m *Matcher) Locate(line []byte) int {
	const reach = 250
	end := max(m.matchEnd(line), 0)
	near := max(end-reach, 0)
	for match := range m.All(m.ctx, line[near:min(end+reach, len(line))]) {
		return near + match[0]
	}
	return near
}
