package outline

func (s *scanner) rust() { s.items(0, len(s.tokens), Function) }

// items takes the kind that a fn has here.
func (s *scanner) items(i, end int, fnKind string) {
	within := func(kind string) func(i, end int) { return func(i, end int) { s.items(i, end, kind) } }
	for first := i; i < end; {
		name, kind, inside := i+1, "", within(Function)
		switch {
		case s.is(i, "fn"):
			kind = fnKind
		case s.is(i, "struct", "union"):
			kind, inside = Type, func(i, end int) { s.structFields(i, end) }
		case s.is(i, "enum"):
			kind, inside = Type, s.constants
		case s.is(i, "trait", "type"):
			kind, inside = Type, within(Method)
		case s.is(i, "mod"):
			kind = Module
		case s.is(i, "macro_rules") && s.is(i+1, "!"):
			name, kind, inside = i+2, Function, func(int, int) {}
		case s.is(i, "const", "static") && !s.is(i-1, "*", "'", "<", ","):
			if s.is(name, "mut") {
				name++
			}
			if s.is(name+1, ":") {
				kind = Variable
			}
		case s.is(i, "impl") && (i == first || s.is(i-1, "unsafe")):
			name, kind, inside = s.implemented(i, end), Extension, within(Method)
		}
		if kind == "" || !s.isWord(name) {
			if s.is(i, "{") { // a macro may hold items
				s.nested(s.body(i, within(fnKind)))
			}
			if i = s.past(i); s.is(i-1, ";", "}", "]") {
				first = i
			}
			continue
		}
		last := s.seek(name, end, "{", ";")
		if kind == Variable {
			last = s.seek(name, end, ";")
		}
		s.declare(kind, name, first, s.past(last), s.body(last, inside))
		i, first = s.past(last), s.past(last)
	}
}

// implemented gives the name of the type in the head of an impl.
func (s *scanner) implemented(i, end int) (name int) {
	for name = i; i < end && !s.is(i, "{", "where", ";"); i = max(s.past(i), s.pastAngles(i, end)) {
		if s.isWord(i) && !s.is(i-1, "'", "+") {
			name = i
		}
	}
	return name
}

func (s *scanner) structFields(i, end int) {
	for ; i < end; i = max(s.past(i), s.pastAngles(i, end)) {
		if s.isWord(i) && s.is(i+1, ":") {
			s.declare(Field, i, i, s.seek(i, end, ","), nil)
		}
	}
}
