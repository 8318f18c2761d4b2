package regex

import (
	"bytes"
	"context"
	"iter"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// All gives the matches in data, leftmost first as in Perl. Each has the start and end of every
// group, or -1 twice. It is much slower than a Matcher, so use it on text that is known to match.
// All the matches together take time in proportion to the size of data. They end early if ctx does.
func (p *Pattern) All(ctx context.Context, data []byte) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		m := &machine{Pattern: p, data: data, visited: make([]int, len(p.program.Inst))}
		for from, lastEnd := 0, -1; from <= len(data); {
			match := m.find(ctx, from)
			if match == nil {
				return
			}
			// An empty match does not count just after another match, or after the last line.
			skipped := match[0] == match[1] &&
				(match[0] == lastEnd || (match[0] == len(data) && (len(data) == 0 || bytes.HasSuffix(data, []byte("\n")))))
			if !skipped && !yield(match) {
				return
			}
			if from, lastEnd = match[1], match[1]; match[0] == match[1] {
				_, size := decode(data[from:])
				from += max(size, 1)
			}
		}
	}
}

// A machine follows every way through the program at once, in order of preference.
type machine struct {
	*Pattern
	data []byte
	// visited has, for each instruction, the last turn in which it was reached.
	visited        []int
	turn           int
	waiting, ready []thread
	// doomed are the threads that were preferred to the last match, as they stood at its end, doomedAt. They all failed
	// later. The next search runs them first, so any thread of its own that meets one is dropped. Otherwise a.*b|a would
	// read to the end of a line of a's once for each of its matches.
	doomed   []thread
	doomedAt int
	// work counts the threads that were run since the context was last asked.
	work int
}

// workPerCheck is how many threads run between two looks at the context.
const workPerCheck = 1 << 14

type thread struct {
	pc     uint32
	groups []int // shared, and so never changed; nil in a doomed thread
}

// sees gives a character as the pattern does, for which a line may be the whole text.
func (m *machine) sees(r rune) rune {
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
		// The doomed threads come first.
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
			at = max(at, from)
			for at < len(m.data) && m.data[at] < utf8.RuneSelf && !m.canStart[m.data[at]] {
				at++
			}
		}
		r, size := decode(m.data[at:])
		before, _ := utf8.DecodeLastRune(m.data[:at])
		if at == 0 {
			before = edge
		}
		holds := between(kindOf(m.sees(before)), kindOf(m.sees(r)))
		m.turn, m.ready = m.turn+1, m.ready[:0]
		for _, t := range m.waiting {
			m.advance(t, at, holds)
		}
		if best == nil && at >= from {
			m.advance(thread{uint32(m.program.Start), with(unset, 0, at)}, at, holds)
		}
		m.waiting = m.waiting[:0]
		for i, t := range m.ready {
			inst := &m.program.Inst[t.pc]
			if inst.Op == syntax.InstMatch {
				best = with(t.groups, 1, at)
				m.doom(m.ready[:i], at)
				break
			}
			if accepts(inst, m.sees(r)) {
				m.waiting = append(m.waiting, thread{inst.Out, t.groups})
			}
		}
		if at += size; size == 0 {
			return best
		}
	}
}

// doom notes the threads that are preferred to a match. If one of them matches after all, it is called again.
func (m *machine) doom(preferred []thread, at int) {
	m.doomed, m.doomedAt = m.doomed[:0], at
	for _, t := range preferred {
		m.doomed = append(m.doomed, thread{pc: t.pc})
	}
}

func with(groups []int, slot, at int) []int {
	groups = slices.Clone(groups)
	groups[slot] = at
	return groups
}

// advance takes a thread to the instructions that want a character.
func (m *machine) advance(t thread, at int, holds syntax.EmptyOp) {
	for m.visited[t.pc] != m.turn {
		m.visited[t.pc] = m.turn
		inst := &m.program.Inst[t.pc]
		switch inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			m.advance(thread{inst.Out, t.groups}, at, holds)
			t.pc = inst.Arg
			continue
		case syntax.InstCapture:
			if t.groups != nil {
				t.groups = with(t.groups, int(inst.Arg), at)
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
