package regex

import (
	"context"
	"iter"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// All returns the matches in data, leftmost first as in Perl. Each has the start and the end of every group, or -1
// twice. It is much slower than a Matcher, so use it on text that is known to match. All the matches together take time
// in proportion to the size of data. They end early if ctx does.
func (p *Pattern) All(ctx context.Context, data []byte) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		m := &machine{Pattern: p, data: data, visited: make([]int, len(p.program.Inst))}
		for from, lastEnd := 0, -1; from <= len(data); {
			match := m.find(ctx, from)
			if match == nil {
				return
			}
			start, end := match[0], match[1]
			// An empty match does not count just after another match, or after the last line.
			isSkipped := start == end && (start == lastEnd || isAfterLastLine(data, start))
			if !isSkipped && !yield(match) {
				return
			}
			from, lastEnd = end, end
			if start == end {
				_, size := decode(data[from:])
				from += max(size, 1)
			}
		}
	}
}

// isAfterLastLine reports whether an offset is the end of a text that is empty or ends in a newline.
func isAfterLastLine(data []byte, at int) bool {
	return at == len(data) && (at == 0 || data[at-1] == '\n')
}

// A machine is a Pike VM: it follows every way through the program at once, in order of preference.
type machine struct {
	*Pattern
	data []byte
	// visited has, for each instruction, the last turn in which it was reached. There is a turn for each character.
	visited []int
	turn    int
	// waiting are the threads that have accepted the last character, and ready are those same threads once advance
	// has taken them to the instructions that want the next.
	waiting, ready []thread
	// doomed are the threads that were preferred to the last match, as they stood at its end, doomedAt. They all
	// failed later. The next search runs them first, so any thread of its own that meets one is dropped. Otherwise
	// a.*b|a would read to the end of a line of a's once for each of its matches.
	doomed   []thread
	doomedAt int
	// work counts the threads that were run since the context was last asked.
	work int
}

// workPerCheck is how many threads run between two looks at the context.
const workPerCheck = 1 << 14

// A thread is one way through the program.
type thread struct {
	// pc is the index of its next instruction.
	pc uint32
	// groups has the offsets of the groups so far. It is shared, and so never changed. A doomed thread's is nil.
	groups []int
}

// asSeen returns a character as the pattern sees it: unless the pattern is multiline, a newline is the edge of the
// text.
func (m *machine) asSeen(r rune) rune {
	if r == '\n' && !m.Multiline {
		return edge
	}
	return r
}

// find returns the first match that starts at or after from, or nil if there is none or ctx has ended.
func (m *machine) find(ctx context.Context, from int) (best []int) {
	unset := slices.Repeat([]int{-1}, 2*len(m.Groups))
	at := from
	m.waiting = append(m.waiting[:0], m.doomed...)
	if len(m.doomed) > 0 {
		at = m.doomedAt
	}
	for {
		// The doomed threads come first, so if the last one is doomed, no thread is left that could do better.
		if best != nil && (len(m.waiting) == 0 || m.waiting[len(m.waiting)-1].groups == nil) {
			return best
		}
		m.work += 1 + len(m.ready)
		if m.work > workPerCheck {
			m.work = 0
			if ctx.Err() != nil {
				return nil
			}
		}
		if len(m.waiting) == 0 {
			at = m.nextStart(max(at, from))
		}
		r, size := decode(m.data[at:])
		r = m.asSeen(r)
		holds := assertionsBetween(kindOf(m.before(at)), kindOf(r))
		m.turn++
		m.ready = m.ready[:0]
		for _, t := range m.waiting {
			m.advance(t, at, holds)
		}
		if best == nil && at >= from {
			m.advance(thread{pc: uint32(m.program.Start), groups: withOffset(unset, 0, at)}, at, holds)
		}
		if match := m.consume(r, at); match != nil {
			best = match
		}
		if size == 0 {
			return best
		}
		at += size
	}
}

// nextStart returns the first offset, from at on, at which a match may begin.
func (m *machine) nextStart(at int) int {
	for at < len(m.data) && m.data[at] < utf8.RuneSelf && !m.canStart[m.data[at]] {
		at++
	}
	return at
}

// before returns the character before an offset, as the pattern sees it.
func (m *machine) before(at int) rune {
	if at == 0 {
		return edge
	}
	r, _ := utf8.DecodeLastRune(m.data[:at])
	return m.asSeen(r)
}

// consume offers the character at an offset to the ready threads, and makes those that accept it the waiting ones.
// If a thread has reached the end of the pattern, consume drops the less preferred ones and returns its groups.
func (m *machine) consume(r rune, at int) (match []int) {
	m.waiting = m.waiting[:0]
	for i, t := range m.ready {
		inst := &m.program.Inst[t.pc]
		if inst.Op == syntax.InstMatch {
			m.doom(m.ready[:i], at)
			return withOffset(t.groups, 1, at)
		}
		if accepts(inst, r) {
			m.waiting = append(m.waiting, thread{pc: inst.Out, groups: t.groups})
		}
	}
	return nil
}

// doom notes the threads that are preferred to a match. If one of them matches after all, it is called again.
func (m *machine) doom(preferred []thread, at int) {
	m.doomed = m.doomed[:0]
	m.doomedAt = at
	for _, t := range preferred {
		m.doomed = append(m.doomed, thread{pc: t.pc})
	}
}

// withOffset returns a copy of groups with an offset in one slot.
func withOffset(groups []int, slot, at int) []int {
	groups = slices.Clone(groups)
	groups[slot] = at
	return groups
}

// advance takes a thread, along all its branches, to the instructions that want a character, and adds those to m.ready.
// holds has the assertions that are true at the offset at.
func (m *machine) advance(t thread, at int, holds syntax.EmptyOp) {
	for m.visited[t.pc] != m.turn {
		m.visited[t.pc] = m.turn
		inst := &m.program.Inst[t.pc]
		switch inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			m.advance(thread{pc: inst.Out, groups: t.groups}, at, holds)
			t.pc = inst.Arg
			continue
		case syntax.InstCapture:
			if t.groups != nil {
				t.groups = withOffset(t.groups, int(inst.Arg), at)
			}
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds != 0 {
				return
			}
		case syntax.InstNop:
		default:
			m.ready = append(m.ready, t)
			return
		}
		t.pc = inst.Out
	}
}
