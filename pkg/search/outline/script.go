package outline

// A scope says what a range of JavaScript's tokens is directly inside.
type scope int

const (
	inModule   scope = iota // The file or a namespace, whose variables are symbols.
	inFunction              // A function or a block, whose variables are local.
	inObject                // An object literal, whose functions are methods.
)

// script adds the declarations in a JavaScript or TypeScript file.
func (s *scanner) script() { s.statements(0, len(s.tokens), inModule) }

// statements adds the declarations in the tokens from i to end, and in all brackets among them.
func (s *scanner) statements(i, end int, in scope) {
	for i < end {
		if next := s.declaration(i, end, in); next > i {
			i = next
			continue
		}
		next := s.past(i)
		if next > i+1 {
			inner := inFunction
			if s.is(i, "{") && s.is(i-1, "=", "(", ",", ":", "[", "?", "return", "default", "|", "&") {
				inner = inObject
			}
			s.nested(func() { s.statements(i+1, next-1, inner) })
		}
		i = next
	}
}

// locals returns a function that adds the functions and types that are declared in the tokens from i to end.
func (s *scanner) locals(i, end int) func() { return func() { s.statements(i, end, inFunction) } }

// declaration adds the declaration whose keyword or name is at i, and returns the token after it. If there is none, it
// returns i.
func (s *scanner) declaration(i, end int, in scope) int {
	if s.tokenAt(i).kind == punctuation {
		return i
	}
	first := i
	for s.is(first-1, "export", "default", "declare", "async", "abstract", "const", "get", "set", "*") {
		first--
	}
	next := s.tokenAt(i + 1)
	isNamed := next.kind == word && !next.startsLine
	switch {
	case s.is(i-1, "."):
		return s.assignedFunction(i, end)
	case in == inObject && s.is(first-1, "{", ","):
		return s.objectMethod(i, first, end)
	case s.is(i, "function") && (s.isWord(i+1) || (s.is(i+1, "*") && s.isWord(i+2))):
		name := s.seek(i, end, "(", "<") - 1
		last := s.functionEnd(name+1, end)
		s.declare(Function, name, first, last, s.locals(name+1, last))
		return last
	case s.is(i, "class") && (isNamed || s.is(i+1, "{")), s.is(i, "interface", "enum") && isNamed:
		return s.class(i, first, end)
	case s.is(i, "namespace", "module") && next.kind != punctuation && !next.startsLine && s.is(i+2, "{", "."):
		brace := s.seek(i, end, "{")
		inside := s.body(brace, func(i, end int) { s.statements(i, end, inModule) })
		s.declare(Module, brace-1, first, s.past(brace), inside)
		return s.past(brace)
	case s.is(i, "type") && isNamed && s.is(i+2, "=", "<") && !s.is(i-1, "import"):
		last := s.expressionEnd(i+1, end)
		s.declare(Type, i+1, first, last, nil)
		return last
	case s.startsVariables(i):
		return s.variables(i, first, end, in)
	}
	return i
}

// assignedFunction adds the property at name if a function is assigned to it, as in a.b.name = function () {}.
// It returns the token after that function, or else name.
func (s *scanner) assignedFunction(name, end int) int {
	if !s.is(name+1, "=") || !s.isFunction(name+2, end) {
		return name
	}
	first := name
	for s.is(first-1, ".") && s.isWord(first-2) {
		first -= 2
	}
	return s.declareWithValue(Function, name, first, end)
}

// objectMethod adds the property of an object literal at name if it is a method, or if its value is a function.
// It returns the token after the property, or else name.
func (s *scanner) objectMethod(name, first, end int) int {
	switch {
	case s.is(name+1, "(", "<") && !s.is(name, "async", "function"):
		if last := s.functionEnd(name+1, end); s.is(last-1, "}") {
			s.declare(Method, name, first, last, s.locals(name+1, last))
			return last
		}
	case s.is(name+1, ":") && s.isFunction(name+2, end):
		return s.declareWithValue(Method, name, first, end)
	}
	return name
}

// declareWithValue adds a name that an expression follows, with the functions and types inside that expression.
// It returns the token after the expression.
func (s *scanner) declareWithValue(kind string, name, first, end int) int {
	last := s.expressionEnd(name, end)
	s.declare(kind, name, first, last, s.locals(name+1, last))
	return last
}

// startsVariables reports whether the token at i is a const, a let or a var that declares variables.
func (s *scanner) startsVariables(i int) bool {
	if !s.is(i, "const", "let", "var") || s.is(i+1, "enum") || s.is(i-1, "as", "<") {
		return false
	}
	return s.isWord(i+1) || s.is(i+1, "{", "[")
}

// variables adds what the const, let or var at keyword declares, and returns the token after its last value.
// Outside a module, it adds only the variables whose values are functions.
func (s *scanner) variables(keyword, first, end int, in scope) int {
	for name := keyword + 1; ; {
		last := s.expressionEnd(name, end)
		value := s.seek(name, last, "=") + 1
		kind := Variable
		if s.is(value, "require") {
			kind = Import
		}
		switch {
		case s.isWord(name) && value < last && s.isFunction(value, last):
			s.declareWithValue(Function, name, first, last)
		case s.isWord(name) && in == inModule:
			s.declareWithValue(kind, name, first, last)
		default:
			if in == inModule {
				s.destructured(name, kind)
			}
			s.nested(s.locals(name+1, last))
		}
		if last >= end || !s.is(last, ",") {
			return last
		}
		name = last + 1
		first = name
	}
}

// destructured adds the names that are bound by a pattern, such as {a, b: [c]}, whose bracket is at open.
func (s *scanner) destructured(open int, kind string) {
	for i := open; i < s.past(open); i++ {
		if s.isWord(i) && s.is(i-1, "{", "[", ",", ":", ".") && s.is(i+1, "}", "]", ",", "=") {
			s.declare(kind, i, i, i+1, nil)
		}
	}
}

// isFunction reports whether the expression that starts at i is a function, an arrow function or a class.
func (s *scanner) isFunction(i, end int) bool {
	if s.is(i, "async") {
		i++
	}
	i = s.pastAngles(i, end)
	if s.is(i, "(") && s.is(s.past(i), ":") { // A return type stands before the arrow.
		arrow := s.seek(i, s.expressionEnd(i, end), "=>")
		return s.is(arrow, "=>")
	}
	return s.is(i, "function", "class") || s.is(s.past(i), "=>")
}

// startsStatement reports whether a line break before the token at i stands for a semicolon.
func (s *scanner) startsStatement(i int) bool {
	t := s.tokenAt(i)
	if !t.startsLine {
		return false
	}
	before := s.tokenAt(i - 1)
	canEnd := (before.kind != punctuation || before.isOneOf(")]}>!")) &&
		!s.is(i-1, "extends", "keyof", "as", "satisfies", "new", "await")
	canStart := (t.kind != punctuation || s.is(i, "@", "[", "*")) &&
		!s.is(i, "extends", "as", "satisfies", "instanceof", "in")
	return canEnd && canStart
}

// expressionEnd returns the comma or the semicolon after the expression that starts at first, or the next statement.
func (s *scanner) expressionEnd(first, end int) int {
	i := first
	for i < end && !s.is(i, ",", ";") && (i == first || !s.startsStatement(i)) {
		// Type parameters touch what is before them, where a < b has spaces.
		if s.tokenAt(i).at == s.tokenAt(i-1).end() || s.is(i-1, "=", ":", "async") {
			i = max(s.pastAngles(i, end)-1, i)
		}
		i = s.past(i)
	}
	return min(i, end)
}

// functionEnd returns the token after the body of the function whose parameters start at i, or after its signature if
// it has no body.
func (s *scanner) functionEnd(i, end int) int {
	i = s.past(s.pastAngles(i, end))
	for i < end && !s.is(i, ";", ",") && !s.startsStatement(i) {
		// After any of these, a brace is part of the return type.
		if s.is(i, "{") && !s.is(i-1, ":", "|", "&", "=>", "?", "extends", "is") {
			return min(s.past(i), end)
		}
		i = s.pastGeneric(i, end)
	}
	return min(i, end)
}

// class adds the class, interface or enum whose keyword is at i, with its members. It returns the token after its body,
// or i if it has none.
func (s *scanner) class(i, first, end int) int {
	brace := i
	for brace < end && !s.is(brace, "{", ";") {
		brace = s.pastGeneric(brace, end)
	}
	members := s.body(brace, s.classMembers)
	if s.is(i, "enum") {
		members = s.body(brace, s.enumMembers)
	}
	switch {
	case members == nil:
		return i
	case s.is(i+1, "{", "extends"): // It has no name.
		s.nested(members)
	default:
		s.declare(Type, i+1, first, s.past(brace), members)
	}
	return s.past(brace)
}

// classMembers adds the methods and fields in the body of a class or an interface, which is the tokens from i to end.
func (s *scanner) classMembers(i, end int) {
	for i < end {
		for s.is(i, "@") {
			i = s.pastAnnotation(i)
		}
		i = max(s.classMember(i, end), i+1)
	}
}

// classMember adds the member that starts at first, if it has a name, and returns the token after it.
func (s *scanner) classMember(first, end int) (next int) {
	name := first
	for s.isModifier(name) {
		name++
	}
	after := s.past(name)
	if s.is(after, "?", "!") {
		after++
	}
	// A name in brackets is a computed one, unless it is an index signature such as [key: string].
	isNamed := s.tokenAt(name).kind != punctuation || (s.is(name, "[") && !s.is(name+2, ":", "in"))
	switch {
	case s.is(name, ";", ",", "{"):
		next = s.past(name)
	case s.is(after, "(", "<"):
		next = s.functionEnd(after, end)
		if isNamed {
			s.declare(Method, name, first, next, s.locals(after, next))
		}
	case isNamed && s.is(after, "=") && s.isFunction(after+1, end):
		next = s.declareWithValue(Method, name, first, end)
	default:
		next = s.expressionEnd(name, end)
		if isNamed {
			s.declare(Field, name, first, next, nil)
		}
	}
	return next
}

// isModifier reports whether the token at i modifies a member. A word such as get or static may also be its name.
func (s *scanner) isModifier(i int) bool {
	switch s.tokenAt(i).text {
	case "*":
		return true
	case "public", "private", "protected", "static", "readonly", "abstract", "override", "declare", "accessor",
		"async", "get", "set":
		return s.tokenAt(i+1).kind != punctuation || s.is(i+1, "*", "[", "{")
	}
	return false
}
