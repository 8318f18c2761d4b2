package outline

// java adds the declarations in a Java file.
func (s *scanner) java() { s.javaMembers(0, len(s.tokens)) }

// javaMembers adds the types, methods and fields in the tokens from i to end, which are a file or a type's body.
func (s *scanner) javaMembers(i, end int) {
	for i < end {
		first, key := s.javaHead(i, end)
		last := s.seek(key, end, "{", ";")
		switch {
		case s.is(key, "enum"):
			s.declare(Type, key+1, first, s.past(last), s.body(last, s.javaEnumBody))
		case s.isWord(key):
			s.declare(Type, key+1, first, s.past(last), s.body(last, s.javaMembers))
		case s.is(key, "(") && s.isWord(key-1):
			s.declare(Method, key-1, first, s.past(last), nil)
		case s.is(key, "=", ";") && !s.is(first, "import", "package"):
			last = s.seek(key, end, ";")
			s.declareNames(Field, first, last+1, "=", ",", ";")
		}
		i = s.past(last)
	}
}

// javaHead goes through the modifiers and the type with which a declaration starts at i. It returns the declaration's
// first token after its annotations, and the keyword or punctuation that tells what it declares.
func (s *scanner) javaHead(i, end int) (first, key int) {
	isRecord := func(i int) bool { return s.is(i, "record") && s.isWord(i+1) && s.is(i+2, "(", "<") }
	first = i
	for i < end && !s.is(i, "(", "=", ";", "{", "class", "interface", "enum") && !isRecord(i) {
		if !s.is(i, "@") || s.is(i+1, "interface") {
			i = s.past(i)
			continue
		}
		next := s.pastAnnotation(i)
		if i == first {
			first = next
		}
		i = next
	}
	return first, i
}

// javaEnumBody adds an enum's constants, and the members that follow them after a semicolon.
func (s *scanner) javaEnumBody(i, end int) {
	semicolon := s.seek(i, end, ";")
	s.enumMembers(i, semicolon)
	s.javaMembers(semicolon, end)
}
