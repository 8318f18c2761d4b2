package regex

import (
	"context"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A dfa is built as it runs. A state is an offset into table, which has a row of one entry for each byte.
type dfa struct {
	*Pattern
	ctx    context.Context //nolint:containedctx // it is that of the one search that holds the Matcher
	table  []int32
	states []state
	known  map[string]int32
	// wide has the transitions on characters of several bytes.
	wide map[[2]int32]int32
	size int

	seen    []bool
	pending []uint32
}

// A state is the instructions that the text so far has led to, and the kind of its last character.
type state struct {
	next   []uint32
	before rune
}

const (
	row              = 256
	unknown, matched = -1, -2
	// stopped is no state: the context has ended.
	stopped = -3
	// When a dfa has grown to this many bytes, it starts again.
	maxDFA = 4 << 20
)

func (d *dfa) reset() {
	d.table, d.states, d.size = d.table[:0], d.states[:0], 0
	d.known, d.wide, d.seen = map[string]int32{}, map[[2]int32]int32{}, make([]bool, len(d.program.Inst))
	d.intern(state{before: edge})
}

func (d *dfa) intern(s state) int32 {
	key := binary.AppendVarint(nil, int64(s.before))
	for _, pc := range s.next {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	id, isKnown := d.known[string(key)]
	if !isKnown {
		id = int32(len(d.table))
		d.known[string(key)], d.states = id, append(d.states, s)
		for range row {
			d.table = append(d.table, unknown)
		}
		d.size += 4*row + 8*len(s.next)
	}
	return id
}

// end gives where the earliest match ends, or -1. Unless the pattern is multiline, each line is a text of its own.
func (d *dfa) end(data []byte) int {
	var at int32
	for i := 0; i < len(data); {
		next := int32(unknown)
		for table := d.table; i < len(data); i++ {
			if next = table[int(at)+int(data[i])]; next < 0 {
				break
			}
			at = next
		}
		size := 0
		if next == unknown {
			var r rune
			r, size = decode(data[i:])
			next = d.follow(at, r)
		}
		switch next {
		case matched:
			return i
		case stopped:
			return -1
		}
		at, i = next, i+size
	}
	if len(data) > 0 && data[len(data)-1] != '\n' || d.Multiline {
		if d.follow(at, edge) == matched {
			return len(data)
		}
	}
	return -1
}

func (d *dfa) follow(from int32, r rune) int32 {
	isByte := r >= 0 && r < utf8.RuneSelf
	if !isByte {
		if to, isKnown := d.wide[[2]int32{from, r}]; isKnown {
			return to
		}
	}
	// Only a new transition can be slow: it takes time in proportion to the pattern.
	if d.ctx.Err() != nil {
		return stopped
	}
	to, isMatch := d.step(d.states[from/row], r)
	if d.size > maxDFA && !isMatch {
		d.reset()
		return d.intern(to)
	}
	id := int32(matched)
	if !isMatch {
		id = d.intern(to)
	}
	if isByte {
		d.table[from+r] = id
	} else {
		d.wide[[2]int32{from, r}], d.size = id, d.size+32
	}
	return id
}

// step reports whether a match ends before r, and otherwise gives the state after it.
func (d *dfa) step(from state, r rune) (to state, isMatch bool) {
	if r == '\n' && !d.Multiline {
		r = edge
	}
	to.before = kindOf(r)
	holds := between(from.before, to.before)
	clear(d.seen)
	d.pending = append(append(d.pending[:0], from.next...), uint32(d.program.Start))
	for i := 0; i < len(d.pending); i++ {
		pc := d.pending[i]
		if d.seen[pc] {
			continue
		}
		d.seen[pc] = true
		switch inst := &d.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return to, true
		case syntax.InstAlt, syntax.InstAltMatch:
			d.pending = append(d.pending, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			d.pending = append(d.pending, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				d.pending = append(d.pending, inst.Out)
			}
		default:
			if accepts(inst, r) {
				to.next = append(to.next, inst.Out)
			}
		}
	}
	slices.Sort(to.next)
	to.next = slices.Compact(to.next)
	return to, false
}
