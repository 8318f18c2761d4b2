package outline

import (
	"cmp"
	"slices"
	"strings"
)

func (s *scanner) c() {
	// A #define may stand anywhere, so those are taken out before the rest is read.
	var macros []Symbol
	for i, t := range s.tokens {
		if t.kind == macro {
			end := t.at
			for line := range strings.Lines(s.source[t.at:]) {
				if end += len(line); !strings.HasSuffix(line, "\\\n") {
					break
				}
			}
			macros = append(macros, Symbol{Name: t.text, Kind: Variable, At: t.at, Start: t.at, End: end - 1})
			if strings.HasPrefix(s.source[t.at+len(t.text):], "(") {
				macros[len(macros)-1].Kind = Function
			}
			s.tokens[i].text = ""
		}
	}
	s.declarations(0, len(s.tokens), Variable)
	s.symbols = append(s.symbols, macros...)
	slices.SortStableFunc(s.symbols, func(a, b Symbol) int { return cmp.Compare(a.At, b.At) })
}

// declarations takes the kind that a plain name has here.
func (s *scanner) declarations(i, end int, kind string) {
	for i < end {
		if s.at(i).kind == macro {
			i++
			continue
		}
		first, last := i, s.seek(i, end, "{", ";", "=")
		tag := last - 1
		if s.isWord(tag) && !s.is(tag, "struct", "union", "enum") {
			tag--
		}
		switch isBlock := s.is(last, "{"); {
		case isBlock && (s.at(last-1).kind == literal || s.seek(first, last, "namespace") < last): // extern "C", or a header in C++
			i = last + 1
			continue
		case isBlock && s.is(tag, "struct", "union", "enum"):
			members := s.body(last, func(i, end int) { s.declarations(i, end, Field) })
			if s.is(tag, "enum") {
				members = s.body(last, s.constants)
			}
			i = s.seek(last, end, ";") + 1
			s.compound(first, tag, last, i, kind, members)
			continue
		case isBlock:
			i = s.past(last)
		default:
			i = s.seek(last, end, ";") + 1
		}
		kind := kind
		if s.seek(first, last, "typedef") < last {
			kind = Type
		}
		if name, isPointer := s.declarator(first, last); name < 0 {
			if !s.is(last, "{") && !s.is(last-2, "struct", "union") {
				s.fields(kind, first, i, "=", ",", ";", "[", ":")
			}
		} else if isPointer || kind != Variable {
			s.declare(kind, name, first, i, nil)
		} else {
			s.declare(Function, name, first, i, nil)
		}
	}
}

// compound declares a struct, a union or an enum, and the names after its closing brace.
func (s *scanner) compound(first, tag, brace, end int, kind string, members func()) {
	isTypedef, after := s.seek(first, brace, "typedef") < brace, s.past(brace)
	switch {
	case tag+1 < brace:
		s.declare(Type, tag+1, first, end, members)
	case isTypedef && s.isWord(after):
		s.declare(Type, after, first, end, members)
		after++
	default:
		s.nested(members)
	}
	if isTypedef {
		kind = Type
	}
	declared := len(s.symbols)
	s.fields(kind, after-1, end, "=", ",", ";", "[")
	for i := declared; i < len(s.symbols); i++ {
		s.symbols[i].Start = s.at(first).at
	}
}

// declarator gives the name of the function or function pointer in a declaration, or -1.
// Macros and attributes have brackets too, so it prefers a name that does not look like one.
func (s *scanner) declarator(first, end int) (name int, isPointer bool) {
	name = -1
	for i := first; i < end; i = s.past(i) {
		if !s.is(i, "(") {
			continue
		}
		if inner := s.past(
			i,
		) - 2; s.is(s.past(i), "(") && s.isWord(inner) && (inner <= i+2 || s.is(inner-1, "*")) &&
			!s.is(i-1, "__attribute__") {
			return inner, inner > i+1
		}
		if text := s.at(
			i - 1,
		).text; i > first && s.isWord(i-1) && !strings.HasPrefix(text, "__attr") &&
			!strings.HasPrefix(text, "__asm") {
			if i-1 > first && text != strings.ToUpper(text) {
				return i - 1, false
			}
			if i-1 > first || s.is(end, "{") {
				name = i - 1
			}
		}
	}
	if name >= 0 && !s.is(end, "{") && s.isWord(end-1) && s.past(name+1) == end-1 &&
		!strings.HasPrefix(s.at(end-1).text, "__") {
		return -1, false // as in EXPORT(int) count;
	}
	return name, false
}
