package outline

func (s *scanner) java() { s.javaMembers(0, len(s.tokens)) }

func (s *scanner) pastAnnotation(i int) int {
	for i += 2; s.is(i, "."); {
		i += 2
	}
	if s.is(i, "(") {
		return s.past(i)
	}
	return i
}

func (s *scanner) javaMembers(i, end int) {
	isRecord := func(i int) bool { return s.is(i, "record") && s.isWord(i+1) && s.is(i+2, "(", "<") }
	for i < end {
		first := i
		for i < end && !s.is(i, "(", "=", ";", "{", "class", "interface", "enum") && !isRecord(i) {
			if s.is(i, "@") && !s.is(i+1, "interface") {
				if next := s.pastAnnotation(i); i == first {
					first, i = next, next
				} else {
					i = next
				}
			} else {
				i = s.past(i)
			}
		}
		last := s.seek(i, end, "{", ";")
		switch {
		case s.is(i, "enum"):
			s.declare(Type, i+1, first, s.past(last), s.body(last, func(i, end int) {
				s.constants(i, s.seek(i, end, ";"))
				s.javaMembers(s.seek(i, end, ";"), end)
			}))
		case s.isWord(i):
			s.declare(Type, i+1, first, s.past(last), s.body(last, s.javaMembers))
		case s.is(i, "(") && s.isWord(i-1):
			s.declare(Method, i-1, first, s.past(last), nil)
		case s.is(i, "=", ";") && !s.is(first, "import", "package"):
			last = s.seek(i, end, ";")
			s.fields(Field, first, last+1, "=", ",", ";")
		}
		i = s.past(last)
	}
}
