package outline

import "strings"

func (s *scanner) python() { s.suite(0, len(s.tokens), Variable, Function) }

// nextStatement gives the first token of the next line that does not continue this one.
func (s *scanner) nextStatement(i, end int) int {
	for i = s.past(i); i < end && !s.at(i).opensALine; {
		i = s.past(i)
	}
	return min(i, end)
}

func (s *scanner) indent(i int) int {
	return s.at(i).at - strings.LastIndexByte(s.source[:s.at(i).at], '\n')
}

// suite takes the kinds that a name and a def have here. A name with no kind is local.
func (s *scanner) suite(i, end int, nameKind, defKind string) {
	for i < end {
		first, next := i, s.nextStatement(i, end)
		if s.is(i, "async") {
			i++
		}
		if s.is(i, "def", "class") && s.isWord(i+1) {
			body := next
			for next < end && s.indent(next) > s.indent(first) {
				next = s.nextStatement(next, end)
			}
			if s.is(i, "def") {
				s.declare(defKind, i+1, first, next, func() { s.suite(body, next, "", Function) })
			} else {
				s.declare(Type, i+1, first, next, func() {
					declared := len(s.symbols)
					s.suite(body, next, Field, Method)
					s.attributes(body, next, declared)
				})
			}
		} else if nameKind != "" {
			s.assignment(first, next, nameKind)
		}
		i = next
	}
}

// attributes declares what a class's methods first assign to on self. Its other members are the symbols from declared on.
func (s *scanner) attributes(i, end, declared int) {
	known := map[string]bool{}
	for _, member := range s.symbols[declared:] {
		known[member.Name] = known[member.Name] || member.Kind == Field || member.Kind == Method
	}
	for ; i < end; i = s.nextStatement(i, end) {
		if name := s.at(i + 2).text; s.is(i, "self") && s.is(i+1, ".") && s.is(i+3, "=", ":") && !known[name] {
			known[name] = true
			s.declare(Field, i+2, i, s.nextStatement(i, end), nil)
		}
	}
}

func (s *scanner) assignment(first, end int, kind string) {
	switch {
	case s.is(first, "type") && s.isWord(first+1):
		s.declare(Type, first+1, first, end, nil)
	case s.isWord(first) && s.is(first+1, ":") && !s.is(first, "else", "try", "finally", "except", "lambda"):
		s.declare(kind, first, first, end, nil)
	default:
		for i := first; i < end && s.isWord(i) && s.is(i+1, "=", ",") && s.seek(i, end, "=") < end; i += 2 {
			s.declare(kind, i, first, end, nil)
		}
	}
}
