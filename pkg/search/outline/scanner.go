package outline

import (
	"slices"
	"strings"
)

// A scanner goes through tokens. A range of them is given by its first, and the one past its last.
type scanner struct {
	*interrupt
	source  string
	tokens  []token
	symbols []Symbol
	parents []string
	nesting int
}

func (s *scanner) at(i int) token {
	if i < 0 || i >= len(s.tokens) {
		return token{last: int32(i)}
	}
	return s.tokens[i]
}

func (s *scanner) is(i int, texts ...string) bool { return slices.Contains(texts, s.at(i).text) }

func (s *scanner) isWord(i int) bool { return s.at(i).kind == word }

// past gives the token after this one, or after all that it brackets.
func (s *scanner) past(i int) int {
	s.check()
	return int(s.at(i).last) + 1
}

// seek gives the first of these outside brackets, or end.
func (s *scanner) seek(i, end int, texts ...string) int {
	for i < end && !s.is(i, texts...) {
		i = s.past(i)
	}
	return min(i, end)
}

// pastAngles gives the token after the type parameters that start here, or this one if none do.
func (s *scanner) pastAngles(i, end int) int {
	const longest = 400
	for at, depth := i, 0; s.is(i, "<") && at < min(end, i+longest) && !s.is(at, ";"); at = s.past(at) {
		if s.is(at, "<") {
			depth++
		} else if s.is(at, ">") {
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
	return i
}

// declare adds a symbol, and then what inside finds, if that is not nil.
func (s *scanner) declare(kind string, name, first, end int, inside func()) {
	if name >= len(s.tokens) { // the source is cut short
		return
	}
	last := s.at(max(min(end, len(s.tokens))-1, name))
	closing := s.at(s.past(name) - 1) // a computed name has brackets
	symbol := Symbol{
		Name: strings.Trim(
			s.source[s.at(name).at:closing.at+len(closing.text)],
			`"'`,
		),
		Kind:  kind,
		Depth: len(s.parents),
		At:    s.at(name).at,
		Start: s.at(first).at,
		End:   last.at + len(last.text),
	}
	if symbol.Depth > 0 {
		symbol.Parent = s.parents[symbol.Depth-1]
	}
	s.symbols = append(s.symbols, symbol)
	if inside != nil {
		s.parents = append(s.parents, symbol.Name)
		s.nested(inside)
		s.parents = s.parents[:symbol.Depth]
	}
}

func (s *scanner) nested(inside func()) {
	if s.nesting++; s.nesting < maxNesting {
		inside()
	}
	s.nesting--
}

// body gives a function that scans inside the brace at a token, or nil if that is no brace.
func (s *scanner) body(brace int, scan func(i, end int)) func() {
	if !s.is(brace, "{") {
		return nil
	}
	return func() { scan(brace+1, s.past(brace)-1) }
}

// fields declares each name that comes before one of these marks, outside brackets and initial values.
func (s *scanner) fields(kind string, first, end int, marks ...string) {
	for i := first; i < end; i = s.past(i) {
		if angles := s.pastAngles(i, end); angles > i {
			i = angles - 1
		} else if s.isWord(i) && s.is(i+1, marks...) && i > first {
			s.declare(kind, i, first, end, nil)
		} else if s.is(i, "=") {
			for i < end && !s.is(i, ",") {
				i = max(s.past(i), s.pastAngles(i, end))
			}
		}
	}
}

// constants declares the members of an enumeration.
func (s *scanner) constants(i, end int) {
	for i < end {
		for s.is(i, "#", "@") || s.at(i).kind == macro {
			if i = s.past(i + 1); s.is(i, "(") {
				i = s.past(i)
			}
		}
		comma := s.seek(i, end, ",")
		if i < end && s.at(i).kind != mark {
			s.declare(Field, i, i, comma, nil)
		}
		i = comma + 1
	}
}
