package outline

type scope int

const (
	inModule scope = iota
	inFunction
	inObject
)

// script reads JavaScript and TypeScript.
func (s *scanner) script() { s.statements(0, len(s.tokens), inModule) }

func (s *scanner) statements(i, end int, in scope) {
	for i < end {
		switch next := s.declaration(i, end, in); {
		case next > i:
			i = next
		case s.past(i) > i+1:
			inner := inFunction
			if s.is(i, "{") && s.is(i-1, "=", "(", ",", ":", "[", "?", "return", "default", "|", "&") {
				inner = inObject
			}
			s.nested(func() { s.statements(i+1, s.past(i)-1, inner) })
			fallthrough
		default:
			i = s.past(i)
		}
	}
}

func (s *scanner) local(i, end int) func() { return func() { s.statements(i, end, inFunction) } }

// declaration gives the token after the one that starts here, or this one if none does.
func (s *scanner) declaration(i, end int, in scope) int {
	if s.at(i).kind == mark {
		return i
	}
	first := i
	for s.is(first-1, "export", "default", "declare", "async", "abstract", "const", "get", "set", "*") {
		first--
	}
	named := s.isWord(i+1) && !s.at(i+1).opensALine
	switch {
	case s.is(i-1, "."):
		if s.is(i+1, "=") && s.isFunction(i+2, end) {
			for first = i; s.is(first-1, ".") && s.isWord(first-2); {
				first -= 2
			}
			return s.valued(Function, i, first, end)
		}
	case in == inObject && s.is(first-1, "{", ","):
		if s.is(i+1, "(", "<") && !s.is(i, "async", "function") {
			if last := s.functionEnd(i+1, end); s.is(last-1, "}") {
				s.declare(Method, i, first, last, s.local(i+1, last))
				return last
			}
		} else if s.is(i+1, ":") && s.isFunction(i+2, end) {
			return s.valued(Method, i, first, end)
		}
	case s.is(i, "function") && (s.isWord(i+1) || (s.is(i+1, "*") && s.isWord(i+2))):
		name := s.seek(i, end, "(", "<") - 1
		last := s.functionEnd(name+1, end)
		s.declare(Function, name, first, last, s.local(name+1, last))
		return last
	case s.is(i, "class") && (named || s.is(i+1, "{")), s.is(i, "interface", "enum") && named:
		return s.class(i, first, end)
	case s.is(i, "namespace", "module") && s.at(i+1).kind != mark && !s.at(i+1).opensALine && s.is(i+2, "{", "."):
		brace := s.seek(i, end, "{")
		s.declare(
			Module,
			brace-1,
			first,
			s.past(brace),
			s.body(brace, func(i, end int) { s.statements(i, end, inModule) }),
		)
		return s.past(brace)
	case s.is(i, "type") && named && s.is(i+2, "=", "<") && !s.is(i-1, "import"):
		last := s.expressionEnd(i+1, end)
		s.declare(Type, i+1, first, last, nil)
		return last
	case s.is(i, "const", "let", "var") && (s.isWord(i+1) || s.is(i+1, "{", "[")) && !s.is(i+1, "enum") && !s.is(i-1, "as", "<"):
		return s.variables(i, first, end, in)
	}
	return i
}

// valued declares a name that is given a value.
func (s *scanner) valued(kind string, name, first, end int) int {
	last := s.expressionEnd(name, end)
	s.declare(kind, name, first, last, s.local(name+1, last))
	return last
}

func (s *scanner) variables(i, first, end int, in scope) int {
	for i++; ; i++ {
		last := s.expressionEnd(i, end)
		value := s.seek(i, last, "=") + 1
		kind := map[bool]string{false: Variable, true: Import}[s.is(value, "require")]
		switch {
		case s.isWord(i) && value < last && s.isFunction(value, last):
			s.valued(Function, i, first, last)
		case s.isWord(i) && in == inModule:
			s.valued(kind, i, first, last)
		case in == inModule:
			for name := i; name < s.past(i); name++ {
				if s.isWord(name) && s.is(name-1, "{", "[", ",", ":", ".") && s.is(name+1, "}", "]", ",", "=") {
					s.declare(kind, name, name, name+1, nil)
				}
			}
			fallthrough
		default:
			s.nested(s.local(i+1, last))
		}
		if i = last; !s.is(i, ",") || i >= end {
			return i
		}
		first = i + 1
	}
}

func (s *scanner) isFunction(i, end int) bool {
	if s.is(i, "async") {
		i++
	}
	if i = s.pastAngles(i, end); s.is(i, "(") && s.is(s.past(i), ":") {
		return s.is(s.seek(i, s.expressionEnd(i, end), "=>"), "=>")
	}
	return s.is(i, "function", "class") || s.is(s.past(i), "=>")
}

// startsStatement reports whether a line break before a token stands for a semicolon.
func (s *scanner) startsStatement(i int) bool {
	t, before := s.at(i), s.at(i-1)
	ended := (before.kind != mark || before.isOneOf(")]}>!")) &&
		!s.is(i-1, "extends", "keyof", "as", "satisfies", "new", "await")
	return t.opensALine && ended && (t.kind != mark || s.is(i, "@", "[", "*")) &&
		!s.is(i, "extends", "as", "satisfies", "instanceof", "in")
}

// expressionEnd gives the comma or the semicolon after an expression, or the next statement.
func (s *scanner) expressionEnd(first, end int) int {
	i := first
	for i < end && !s.is(i, ",", ";") && (i == first || !s.startsStatement(i)) {
		if s.at(i).at == s.at(i-1).at+len(s.at(i-1).text) || s.is(i-1, "=", ":", "async") { // a < b has spaces
			i = max(s.pastAngles(i, end)-1, i)
		}
		i = s.past(i)
	}
	return min(i, end)
}

// functionEnd gives the token after the body, or after a signature that has none.
func (s *scanner) functionEnd(i, end int) int {
	for i = s.past(s.pastAngles(i, end)); i < end && !s.is(i, ";", ",") && !s.startsStatement(i); i = max(s.past(i), s.pastAngles(i, end)) {
		if s.is(i, "{") && !s.is(i-1, ":", "|", "&", "=>", "?", "extends", "is") {
			return min(s.past(i), end)
		}
	}
	return min(i, end)
}

func (s *scanner) class(i, first, end int) int {
	brace := i
	for brace < end && !s.is(brace, "{", ";") {
		brace = max(s.past(brace), s.pastAngles(brace, end))
	}
	members := s.body(brace, s.members)
	if s.is(i, "enum") {
		members = s.body(brace, s.constants)
	}
	switch {
	case members == nil:
		return i
	case s.is(i+1, "{", "extends"):
		s.nested(members)
	default:
		s.declare(Type, i+1, first, s.past(brace), members)
	}
	return s.past(brace)
}

func (s *scanner) members(i, end int) {
	for i < end {
		for s.is(i, "@") {
			for i += 2; s.is(i, "."); {
				i += 2
			}
			if s.is(i, "(") {
				i = s.past(i)
			}
		}
		first := i
		for s.is(i, "*") || (s.is(i, "public", "private", "protected", "static", "readonly", "abstract", "override", "declare", "accessor", "async", "get", "set") &&
			(s.at(i+1).kind != mark || s.is(i+1, "*", "[", "{"))) {
			i++
		}
		name, after := i, s.past(i)
		if s.is(after, "?", "!") {
			after++
		}
		switch isNamed := s.at(name).kind != mark || (s.is(name, "[") && !s.is(name+2, ":", "in")); {
		case s.is(i, ";", ",", "{"):
			i = s.past(i)
		case s.is(after, "(", "<"):
			if i = s.functionEnd(after, end); isNamed {
				s.declare(Method, name, first, i, s.local(after, i))
			}
		case isNamed && s.is(after, "=") && s.isFunction(after+1, end):
			i = s.valued(Method, name, first, end)
		default:
			if i = s.expressionEnd(name, end); isNamed {
				s.declare(Field, name, first, i, nil)
			}
		}
		i = max(i, first+1)
	}
}
