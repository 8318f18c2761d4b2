package outline

// rust adds the declarations in a Rust file.
func (s *scanner) rust() { s.rustItems(0, len(s.tokens), Function) }

// rustItems adds the items in the tokens from i to end. A fn has the given kind there: Function or Method.
func (s *scanner) rustItems(i, end int, fnKind string) {
	first := i // This is where the next item starts, with its modifiers.
	for i < end {
		name, kind := s.rustItemAt(i, first, end, fnKind)
		if kind == "" || !s.isWord(name) {
			if s.is(i, "{") { // A macro may hold items.
				s.nested(s.body(i, func(i, end int) { s.rustItems(i, end, fnKind) }))
			}
			i = s.past(i)
			if s.is(i-1, ";", "}", "]") {
				first = i
			}
			continue
		}
		last := s.seek(name, end, "{", ";")
		if kind == Variable {
			last = s.seek(name, end, ";")
		}
		keyword := s.tokenAt(i).text
		s.declare(kind, name, first, s.past(last), s.body(last, func(i, end int) { s.rustBody(keyword, i, end) }))
		i = s.past(last)
		first = i
	}
}

// rustItemAt returns the token that names the item whose keyword is at i, and the item's kind. The kind is empty if
// that token is no such keyword.
func (s *scanner) rustItemAt(i, first, end int, fnKind string) (name int, kind string) {
	switch {
	case s.is(i, "fn"):
		return i + 1, fnKind
	case s.is(i, "struct", "union", "enum", "trait", "type"):
		return i + 1, Type
	case s.is(i, "mod"):
		return i + 1, Module
	case s.is(i, "macro_rules") && s.is(i+1, "!"):
		return i + 2, Function
	case s.is(i, "const", "static") && !s.is(i-1, "*", "'", "<", ","): // After those, it is part of a type.
		name = i + 1
		if s.is(name, "mut") {
			name++
		}
		if s.is(name+1, ":") {
			return name, Variable
		}
	case s.is(i, "impl") && (i == first || s.is(i-1, "unsafe")):
		return s.implType(i, end), Extension
	}
	return i, ""
}

// rustBody adds what is declared between the braces of an item that has this keyword.
func (s *scanner) rustBody(keyword string, i, end int) {
	switch keyword {
	case "struct", "union":
		s.structFields(i, end)
	case "enum":
		s.enumMembers(i, end)
	case "trait", "type", "impl":
		s.rustItems(i, end, Method)
	case "macro_rules": // Its rules declare nothing until it is used.
	default:
		s.rustItems(i, end, Function)
	}
}

// implType returns the token that names the type in the head of the impl at i.
func (s *scanner) implType(i, end int) (name int) {
	name = i
	for ; i < end && !s.is(i, "{", "where", ";"); i = s.pastGeneric(i, end) {
		if s.isWord(i) && !s.is(i-1, "'", "+") {
			name = i
		}
	}
	return name
}

// structFields adds the named fields of a struct, whose body is the tokens from i to end.
func (s *scanner) structFields(i, end int) {
	for ; i < end; i = s.pastGeneric(i, end) {
		if s.isWord(i) && s.is(i+1, ":") {
			s.declare(Field, i, i, s.seek(i, end, ","), nil)
		}
	}
}
