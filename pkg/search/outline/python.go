package outline

import "strings"

// python adds the declarations in a Python file.
func (s *scanner) python() { s.suite(0, len(s.tokens), Variable, Function) }

// nextStatement returns the first token of the next line that does not continue the statement at i.
func (s *scanner) nextStatement(i, end int) int {
	i = s.past(i)
	for i < end && !s.tokenAt(i).startsLine {
		i = s.past(i)
	}
	return min(i, end)
}

// indent returns the column of the token at i, counted from 1.
func (s *scanner) indent(i int) int {
	return s.tokenAt(i).at - strings.LastIndexByte(s.source[:s.tokenAt(i).at], '\n')
}

// suite adds the declarations in the statements from i to end. There an assigned name has nameKind, or is local if
// that is empty, and a def has defKind.
func (s *scanner) suite(i, end int, nameKind, defKind string) {
	for i < end {
		keyword := i
		if s.is(i, "async") {
			keyword++
		}
		if s.is(keyword, "def", "class") && s.isWord(keyword+1) {
			i = s.definition(i, keyword, end, defKind)
			continue
		}
		next := s.nextStatement(i, end)
		if nameKind != "" {
			s.assignment(i, next, nameKind)
		}
		i = next
	}
}

// definition adds the def or the class that starts at first, with what is inside it, and returns the token after its
// indented body.
func (s *scanner) definition(first, keyword, end int, defKind string) (next int) {
	body := s.nextStatement(first, end)
	next = body
	for next < end && s.indent(next) > s.indent(first) {
		next = s.nextStatement(next, end)
	}
	if s.is(keyword, "def") {
		s.declare(defKind, keyword+1, first, next, func() { s.suite(body, next, "", Function) })
		return next
	}
	s.declare(Type, keyword+1, first, next, func() {
		declared := len(s.symbols)
		s.suite(body, next, Field, Method)
		s.attributes(body, next, s.symbols[declared:])
	})
	return next
}

// attributes adds, as a field, each name on self that the body of a class assigns to and that is not among its members
// yet.
func (s *scanner) attributes(i, end int, members []Symbol) {
	known := map[string]bool{}
	for _, member := range members {
		known[member.Name] = known[member.Name] || member.Kind == Field || member.Kind == Method
	}
	for ; i < end; i = s.nextStatement(i, end) {
		if name := s.tokenAt(i + 2).text; s.is(i, "self") && s.is(i+1, ".") && s.is(i+3, "=", ":") && !known[name] {
			known[name] = true
			s.declare(Field, i+2, i, s.nextStatement(i, end), nil)
		}
	}
}

// assignment adds the names that the statement from first to end assigns to or annotates, or the alias that it declares
// with "type".
func (s *scanner) assignment(first, end int, kind string) {
	switch {
	case s.is(first, "type") && s.isWord(first+1):
		s.declare(Type, first+1, first, end, nil)
	case s.isWord(first) && s.is(first+1, ":") && !s.is(first, "else", "try", "finally", "except", "lambda"):
		s.declare(kind, first, first, end, nil)
	default:
		for i := first; i < end && s.isWord(i) && s.is(i+1, "=", ",") && s.has(i, end, "="); i += 2 {
			s.declare(kind, i, first, end, nil)
		}
	}
}
