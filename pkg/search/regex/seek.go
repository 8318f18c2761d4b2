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
	// rare is the byte to look for, and offset its place in the literal.
	rare   byte
	offset int
	// folded says that the literal's ASCII letters stand for either case.
	folded bool
}

// byCommonness orders the bytes as they come in source code. Each is about 7% rarer than the one before.
const byCommonness = " e\tt\nrnsaio,lcd0u)(pf/.m1=g:\"hx_b2vy}{-" +
	"AS3RT4IC6EwPO8MDLkV5N*F[]7B9'U;G<>!&+W`zHq\\jXKY|QZ%#J$?@^~"

// frequency estimates what share of the bytes in source code are b.
func frequency(b byte) float64 {
	rank := strings.IndexByte(byCommonness, b)
	if rank < 0 {
		rank = len(byCommonness)
	}
	return 0.08 * math.Pow(0.93, float64(rank))
}

// seekers returns the seekers of the clause that is cheapest to look for, or none if the DFA would be as quick.
func (n Needs) seekers() (best []seeker) {
	// The costs are in units of the DFA's time for one byte: of a seeker's pass over one byte, of stopping at a rare
	// byte, and of running the DFA on a line that has the literal.
	const passCost, stopCost, lineCost = 0.025, 8, 40
	lowest := 1.0
	for _, clause := range n.Clauses {
		var all []seeker
		cost := 0.0
		for _, literal := range clause {
			seekers, stops, matches := n.seekersFor(literal)
			all = append(all, seekers...)
			cost = cost + passCost*float64(len(seekers)) + stopCost*stops + lineCost*matches
		}
		if cost < lowest {
			best = all
			lowest = cost
		}
	}
	return best
}

// seekersFor returns the seekers that together find one literal: two if its rare byte is a letter in either case.
// It also estimates, for each byte of text, how often they stop and how often they find the literal.
func (n Needs) seekersFor(literal string) (seekers []seeker, stops, matches float64) {
	const matchCost = 5 // This is in units of one stop.
	pieces := []string{literal}
	if n.Folded {
		// These two may stand for one of OddLetters, so only what is between them can be sought.
		pieces = strings.FieldsFunc(literal, func(r rune) bool { return r == 'k' || r == 's' })
	}
	stops, matches = 1, 1
	for _, piece := range pieces {
		s, pieceStops, pieceMatches := newSeeker(seekablePrefix(piece), n.Folded)
		if pieceStops+matchCost*pieceMatches >= stops+matchCost*matches {
			continue
		}
		seekers = []seeker{s}
		stops, matches = pieceStops, pieceMatches
		if n.Folded && s.rare >= 'a' && s.rare <= 'z' {
			s.rare -= 'a' - 'A'
			seekers = append(seekers, s)
			stops += frequency(s.rare)
		}
	}
	return seekers, stops, matches
}

// newSeeker returns a seeker for a literal, with the frequencies of its rare byte and of the whole literal.
func newSeeker(literal string, folded bool) (s seeker, ofRare, ofWhole float64) {
	s = seeker{literal: literal, folded: folded}
	ofRare, ofWhole = 1, 1
	for i := range len(literal) {
		ofByte := frequency(literal[i])
		ofWhole *= math.Sqrt(ofByte) // Letters come together far more often than by chance.
		if ofByte < ofRare {
			s.rare = literal[i]
			s.offset = i
			ofRare = ofByte
		}
	}
	return s, ofRare, min(ofWhole, ofRare)
}

// seekablePrefix returns the start of a long literal. That tells as well where a match may be, and bounds the cost of
// each false start.
func seekablePrefix(literal string) string {
	const maxBytes = 64
	end := min(len(literal), maxBytes)
	for end < len(literal) && !utf8.RuneStart(literal[end]) {
		end++
	}
	return literal[:end]
}

// find returns the first offset, from from on, at which the literal starts, or the length of data.
func (s *seeker) find(data []byte, from int) int {
	for last := len(data) - len(s.literal); from <= last; from++ {
		skip := bytes.IndexByte(data[from+s.offset:last+s.offset+1], s.rare)
		if skip < 0 {
			break
		}
		from += skip
		if s.isAt(data[from : from+len(s.literal)]) {
			return from
		}
	}
	return len(data)
}

// isAt reports whether candidate, which has the literal's length, is the literal.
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
