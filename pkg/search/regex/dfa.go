package regex

import (
	"context"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A dfa is a deterministic automaton that is built as it runs. A state's id is the offset of its row in table.
type dfa struct {
	*Pattern
	ctx context.Context //nolint:containedctx // It is that of the one search that holds the Matcher.
	// table has a row for each state, with the state that each byte leads to, or unknown, or matched.
	table []int32
	// states are in the order of their rows, and known has their ids by their content.
	states []state
	known  map[string]int32
	// wide has the transitions on what is not one ASCII byte, by the state and the character.
	wide map[[2]int32]int32
	// size is about how many bytes all of that takes.
	size int

	// seen and pending are step's scratch space.
	seen    []bool
	pending []uint32
}

// A state is the instructions that the text so far has led to, and the kind of its last character.
type state struct {
	next   []uint32
	before rune
}

const (
	rowSize = 256

	// These stand in for a state's id.
	unknown = -1 // The transition has not been worked out yet.
	matched = -2 // A match ends before the character.
	stopped = -3 // The context has ended.

	// When a dfa has grown to this many bytes, it starts again.
	maxDFABytes = 4 << 20
)

// reset forgets all states but the one at the start of a text, whose id is zero.
func (d *dfa) reset() {
	d.table = d.table[:0]
	d.states = d.states[:0]
	d.known = map[string]int32{}
	d.wide = map[[2]int32]int32{}
	d.size = 0
	d.seen = make([]bool, len(d.program.Inst))
	d.stateID(state{before: edge})
}

// stateID returns a state's id, and adds the state if it is new.
func (d *dfa) stateID(s state) int32 {
	key := binary.AppendVarint(nil, int64(s.before))
	for _, pc := range s.next {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	id, isKnown := d.known[string(key)]
	if !isKnown {
		id = int32(len(d.table))
		d.known[string(key)] = id
		d.states = append(d.states, s)
		for range rowSize {
			d.table = append(d.table, unknown)
		}
		d.size += 4*rowSize + 8*len(s.next)
	}
	return id
}

// matchEnd returns the offset at which the earliest match ends, or -1. Unless the pattern is multiline, each line is a
// text of its own.
func (d *dfa) matchEnd(data []byte) int {
	var at int32
	for i := 0; i < len(data); {
		next := int32(unknown)
		// Nearly all of the time is spent in this loop, which follows the transitions that are known.
		for table := d.table; i < len(data); i++ {
			next = table[int(at)+int(data[i])]
			if next < 0 {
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
		at = next
		i += size
	}
	hasOpenLine := len(data) > 0 && data[len(data)-1] != '\n'
	if (hasOpenLine || d.Multiline) && d.follow(at, edge) == matched {
		return len(data)
	}
	return -1
}

// follow returns the id of the state that a character leads to, or matched, or stopped, and remembers the transition.
// If it has to reset the dfa, all earlier ids become invalid.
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
	to, isMatch := d.step(d.states[from/rowSize], r)
	if d.size > maxDFABytes && !isMatch {
		d.reset()
		return d.stateID(to)
	}
	id := int32(matched)
	if !isMatch {
		id = d.stateID(to)
	}
	if isByte {
		d.table[from+r] = id
	} else {
		const entryBytes = 32
		d.wide[[2]int32{from, r}] = id
		d.size += entryBytes
	}
	return id
}

// step reports whether a match ends before r, and otherwise returns the state after r.
func (d *dfa) step(from state, r rune) (to state, isMatch bool) {
	if r == '\n' && !d.Multiline {
		r = edge
	}
	to.before = kindOf(r)
	holds := assertionsBetween(from.before, to.before)
	clear(d.seen)
	d.pending = append(d.pending[:0], from.next...)
	d.pending = append(d.pending, uint32(d.program.Start)) // A match may begin anywhere.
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
