package outline

import (
	"slices"
	"strings"
)

// A scanner goes through a file's tokens, and gathers its symbols. Its methods name a token by its index, and a range
// of tokens by its first and by the one past its last.
type scanner struct {
	*interrupt
	source  string
	tokens  []token
	symbols []Symbol
	// parents has the names of the declarations that the scan is inside, outermost first.
	parents []string
	// nesting is the depth of the scan's recursion.
	nesting int
}

// tokenAt returns the token at an index. Outside the file it returns empty punctuation, so callers need check no
// bounds.
func (s *scanner) tokenAt(i int) token {
	if i < 0 || i >= len(s.tokens) {
		return token{last: int32(i)}
	}
	return s.tokens[i]
}

// is reports whether the token at i has one of these texts.
func (s *scanner) is(i int, texts ...string) bool { return slices.Contains(texts, s.tokenAt(i).text) }

// isWord reports whether the token at i is a name or a keyword.
func (s *scanner) isWord(i int) bool { return s.tokenAt(i).kind == word }

// past returns the token after the one at i, or if that opens a bracket, after the one that closes it.
func (s *scanner) past(i int) int {
	s.check()
	return int(s.tokenAt(i).last) + 1
}

// seek returns the first token from i on that has one of these texts and is outside brackets, or end if there is none.
func (s *scanner) seek(i, end int, texts ...string) int {
	for i < end && !s.is(i, texts...) {
		i = s.past(i)
	}
	return min(i, end)
}

// has reports whether a token from i to end, outside brackets, has this text.
func (s *scanner) has(i, end int, text string) bool { return s.seek(i, end, text) < end }

// pastAngles returns the token after the type parameters that start at i, or i if none do.
func (s *scanner) pastAngles(i, end int) int {
	const maxTokens = 400
	if !s.is(i, "<") {
		return i
	}
	depth := 0
	for at := i; at < min(end, i+maxTokens) && !s.is(at, ";"); at = s.past(at) {
		if s.is(at, "<") {
			depth++
		} else if s.is(at, ">") {
			depth--
		}
		if depth == 0 {
			return at + 1
		}
	}
	return i
}

// pastGeneric is like past, but it also takes the angles of type parameters as brackets.
func (s *scanner) pastGeneric(i, end int) int { return max(s.past(i), s.pastAngles(i, end)) }

// pastAnnotation returns the token after the annotation or decorator, such as @a.b(c), whose @ is at i.
func (s *scanner) pastAnnotation(i int) int {
	i += 2
	for s.is(i, ".") {
		i += 2
	}
	if s.is(i, "(") {
		return s.past(i)
	}
	return i
}

// declare adds a symbol whose name is one token, and whose declaration is the tokens from first to end. If inside is
// not nil, it then runs that to add the symbols that belong to this one.
func (s *scanner) declare(kind string, name, first, end int, inside func()) {
	if name >= len(s.tokens) { // The source is cut short.
		return
	}
	last := s.tokenAt(max(min(end, len(s.tokens))-1, name))
	closing := s.tokenAt(s.past(name) - 1) // A computed name has brackets.
	symbol := Symbol{
		Name:  strings.Trim(s.source[s.tokenAt(name).at:closing.end()], `"'`),
		Kind:  kind,
		Depth: len(s.parents),
		At:    s.tokenAt(name).at,
		Start: s.tokenAt(first).at,
		End:   last.end(),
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

// nested runs one more level of the scan, unless it is maxNesting deep already.
func (s *scanner) nested(inside func()) {
	s.nesting++
	if s.nesting < maxNesting {
		inside()
	}
	s.nesting--
}

// body returns a function that runs scan on the tokens inside a brace, or nil if that token is no opening brace.
func (s *scanner) body(brace int, scan func(i, end int)) func() {
	if !s.is(brace, "{") {
		return nil
	}
	return func() { scan(brace+1, s.past(brace)-1) }
}

// declareNames adds each name from first to end that comes before one of these marks, outside brackets and initial
// values.
func (s *scanner) declareNames(kind string, first, end int, marks ...string) {
	for i := first; i < end; i = s.past(i) {
		if angles := s.pastAngles(i, end); angles > i {
			i = angles - 1
		} else if s.isWord(i) && s.is(i+1, marks...) && i > first {
			s.declare(kind, i, first, end, nil)
		} else if s.is(i, "=") {
			for i < end && !s.is(i, ",") {
				i = s.pastGeneric(i, end)
			}
		}
	}
}

// enumMembers adds the members of an enumeration, which are the tokens from i to end.
func (s *scanner) enumMembers(i, end int) {
	for i < end {
		// Attributes, annotations and macros come before a member's name.
		for s.is(i, "#", "@") || s.tokenAt(i).kind == macro {
			i = s.past(i + 1)
			if s.is(i, "(") {
				i = s.past(i)
			}
		}
		comma := s.seek(i, end, ",")
		if i < end && s.tokenAt(i).kind != punctuation {
			s.declare(Field, i, i, comma, nil)
		}
		i = comma + 1
	}
}
