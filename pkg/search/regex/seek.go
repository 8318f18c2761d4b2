package regex

import (
	"bytes"
	"math"
	"strings"
	"unicode/utf8"
)

// A seeker finds one literal by its rarest byte, which the processor looks for many bytes at a time.
type seeker struct {
	literal string
	rare    byte
	offset  int // of that byte
	folded  bool
}

// byCommonness orders the bytes as they come in source code. Each is about 7% rarer than the one before.
const byCommonness = " e\tt\nrnsaio,lcd0u)(pf/.m1=g:\"hx_b2vy}{-AS3RT4IC6EwPO8MDLkV5N*F[]7B9'U;G<>!&+W`zHq\\jXKY|QZ%#J$?@^~"

func share(b byte) float64 {
	rank := strings.IndexByte(byCommonness, b)
	if rank < 0 {
		rank = len(byCommonness)
	}
	return 0.08 * math.Pow(0.93, float64(rank))
}

// seekers gives those of the clause that is cheapest to look for, or none if the DFA would be as quick.
func (n Needs) seekers() (best []seeker) {
	// The costs are for each byte of text, in the DFA's time for one byte.
	const pass, falseStart, line = 0.025, 8, 40
	least := 1.0
	for _, clause := range n.Clauses {
		var all []seeker
		cost := 0.0
		for _, literal := range clause {
			s, stops, matches := n.seekerFor(literal)
			all, cost = append(all, s...), cost+pass*float64(len(s))+falseStart*stops+line*matches
		}
		if cost < least {
			best, least = all, cost
		}
	}
	return best
}

// seekerFor also estimates how often the rare byte comes, and the whole literal.
func (n Needs) seekerFor(literal string) (seekers []seeker, stops, matches float64) {
	pieces := []string{literal}
	if n.Folded {
		pieces = strings.FieldsFunc(literal, func(r rune) bool { return r == 'k' || r == 's' })
	}
	stops, matches = 1, 1
	for _, piece := range pieces {
		piece = shortened(piece)
		s, rarest, whole := seeker{literal: piece, folded: n.Folded}, 1.0, 1.0
		for i := range len(piece) {
			often := share(piece[i])
			if whole *= math.Sqrt(often); often < rarest { // letters come together far more often than by chance
				s.rare, s.offset, rarest = piece[i], i, often
			}
		}
		if whole = min(whole, rarest); rarest+5*whole < stops+5*matches {
			seekers, stops, matches = []seeker{s}, rarest, whole
			if n.Folded && s.rare >= 'a' && s.rare <= 'z' {
				s.rare -= 'a' - 'A'
				seekers, stops = append(seekers, s), stops+share(s.rare)
			}
		}
	}
	return seekers, stops, matches
}

// shortened returns the start of a long literal. That tells as well where a match may be, and bounds the cost of each
// false start.
func shortened(literal string) string {
	const longest = 64
	end := min(len(literal), longest)
	for end < len(literal) && !utf8.RuneStart(literal[end]) {
		end++
	}
	return literal[:end]
}

// find gives where the literal next starts, or the length of data.
func (s *seeker) find(data []byte, from int) int {
	for last := len(data) - len(s.literal); from <= last; from++ {
		skip := bytes.IndexByte(data[from+s.offset:last+s.offset+1], s.rare)
		if skip < 0 {
			break
		}
		if from += skip; s.isAt(data[from : from+len(s.literal)]) {
			return from
		}
	}
	return len(data)
}

func (s *seeker) isAt(candidate []byte) bool {
	if !s.folded {
		return candidate[0] == s.literal[0] && string(candidate) == s.literal
	}
	for i, b := range candidate {
		if Lower[b] != s.literal[i] {
			return false
		}
	}
	return true
}
