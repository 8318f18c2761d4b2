package outline

import (
	"cmp"
	"slices"
	"strings"
)

// c adds the declarations in a C file.
func (s *scanner) c() {
	// A #define may stand anywhere, so those are taken out before the rest is read.
	var macros []Symbol
	for i, t := range s.tokens {
		if t.kind == macro {
			macros = append(macros, s.macroSymbol(t))
			s.tokens[i].text = ""
		}
	}
	s.cDeclarations(0, len(s.tokens), Variable)
	s.symbols = append(s.symbols, macros...)
	slices.SortStableFunc(s.symbols, func(a, b Symbol) int { return cmp.Compare(a.At, b.At) })
}

// macroSymbol returns the symbol for the name in a #define, which reaches to the end of its last continued line.
func (s *scanner) macroSymbol(name token) Symbol {
	end := name.at
	for line := range strings.Lines(s.source[name.at:]) {
		end += len(line)
		if !strings.HasSuffix(line, "\\\n") {
			break
		}
	}
	kind := Variable
	if strings.HasPrefix(s.source[name.end():], "(") {
		kind = Function
	}
	return Symbol{Name: name.text, Kind: kind, At: name.at, Start: name.at, End: end - 1}
}

// cDeclarations adds the declarations in the tokens from i to end. A plain name has the given kind there: Variable at
// the top, or Field in a struct.
func (s *scanner) cDeclarations(i, end int, kind string) {
	for i < end {
		if s.tokenAt(i).kind == macro {
			i++
		} else {
			i = s.cDeclaration(i, end, kind)
		}
	}
}

// cDeclaration adds what the declaration that starts at first declares, and returns the token after it.
func (s *scanner) cDeclaration(first, end int, kind string) (next int) {
	headEnd := s.seek(first, end, "{", ";", "=")
	if !s.is(headEnd, "{") {
		next = s.seek(headEnd, end, ";") + 1
		s.cNames(first, headEnd, next, kind)
		return next
	}
	// What is inside extern "C" { }, or a namespace in a header of C++, is read as if it were at the top.
	if s.tokenAt(headEnd-1).kind == literal || s.has(first, headEnd, "namespace") {
		return headEnd + 1
	}
	keyword := headEnd - 1
	if s.isWord(keyword) && !s.is(keyword, "struct", "union", "enum") {
		keyword--
	}
	if s.is(keyword, "struct", "union", "enum") {
		next = s.seek(headEnd, end, ";") + 1
		s.cCompound(first, keyword, headEnd, next, kind)
		return next
	}
	next = s.past(headEnd)
	s.cNames(first, headEnd, next, kind)
	return next
}

// cNames adds the function, or the variables, fields or typedefs, that the tokens from first to end declare. headEnd
// is the brace, semicolon or equals sign after the first name.
func (s *scanner) cNames(first, headEnd, end int, kind string) {
	if s.has(first, headEnd, "typedef") {
		kind = Type
	}
	name, isPointer := s.cFunctionName(first, headEnd)
	switch {
	case name >= 0 && (isPointer || kind != Variable):
		s.declare(kind, name, first, end, nil)
	case name >= 0:
		s.declare(Function, name, first, end, nil)
	case !s.is(headEnd, "{") && !s.is(headEnd-2, "struct", "union"): // "struct name;" declares nothing.
		s.declareNames(kind, first, end, "=", ",", ";", "[", ":")
	}
}

// cCompound adds a struct, a union or an enum with its members, and the names after its closing brace. It takes the
// tokens of its start, its keyword, its opening brace and its end.
func (s *scanner) cCompound(first, keyword, brace, end int, kind string) {
	members := s.body(brace, func(i, end int) { s.cDeclarations(i, end, Field) })
	if s.is(keyword, "enum") {
		members = s.body(brace, s.enumMembers)
	}
	isTypedef := s.has(first, brace, "typedef")
	after := s.past(brace)
	switch {
	case keyword+1 < brace: // It has a tag.
		s.declare(Type, keyword+1, first, end, members)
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
	s.declareNames(kind, after-1, end, "=", ",", ";", "[")
	for i := declared; i < len(s.symbols); i++ {
		s.symbols[i].Start = s.tokenAt(first).at
	}
}

// cFunctionName returns the token that names the function or function pointer in a declaration's head, or -1.
// Macros and attributes have brackets too, so it prefers a name that is not in capitals.
func (s *scanner) cFunctionName(first, headEnd int) (name int, isPointer bool) {
	name = -1
	hasBody := s.is(headEnd, "{")
	for i := first; i < headEnd; i = s.past(i) {
		if !s.is(i, "(") {
			continue
		}
		// The name itself may be in brackets, as in (*name)(void).
		after := s.past(i)
		inner := after - 2
		isWrapped := s.is(after, "(") && s.isWord(inner) && (inner <= i+2 || s.is(inner-1, "*"))
		if isWrapped && !s.is(i-1, "__attribute__") {
			return inner, inner > i+1
		}
		text := s.tokenAt(i - 1).text
		if i == first || !s.isWord(i-1) || strings.HasPrefix(text, "__attr") || strings.HasPrefix(text, "__asm") {
			continue
		}
		followsType := i-1 > first
		if followsType && text != strings.ToUpper(text) {
			return i - 1, false
		}
		if followsType || hasBody {
			name = i - 1
		}
	}
	// If one plain word follows the brackets, they were a macro's, as in EXPORT(int) count;
	last := headEnd - 1
	endsInName := s.isWord(last) && !strings.HasPrefix(s.tokenAt(last).text, "__")
	if name >= 0 && !hasBody && endsInName && s.past(name+1) == last {
		return -1, false
	}
	return name, false
}
