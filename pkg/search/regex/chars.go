package regex

import (
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

// These stand in for a character where there is none. No instruction accepts either.
const (
	edge    rune = -1 // The start or the end of the text.
	invalid rune = -2 // A byte that is not UTF-8.
)

// These are the kinds of character that kindOf returns, beside edge and the newline.
const (
	wordKind  = 'a'
	otherKind = ' '
)

// Lower maps ASCII capitals to lower case, and every other byte to itself.
var Lower = func() (table [256]byte) {
	for b := range table {
		table[b] = byte(b)
		if b >= 'A' && b <= 'Z' {
			table[b] += 'a' - 'A'
		}
	}
	return table
}()

// wordTables have the characters that \w matches.
var wordTables = []*unicode.RangeTable{
	unicode.L,
	unicode.M,
	unicode.Nd,
	unicode.Nl,
	unicode.Pc,
	unicode.Join_Control,
	unicode.Other_Alphabetic,
}

// IsWord reports whether \w matches a character.
func IsWord(r rune) bool {
	if r < utf8.RuneSelf {
		return syntax.IsWordChar(r)
	}
	return unicode.IsOneOf(wordTables, r)
}

// decode returns the first character of data and its size: edge if data is empty, and invalid for a byte that is not
// UTF-8.
func decode(data []byte) (r rune, size int) {
	if len(data) == 0 {
		return edge, 0
	}
	r, size = utf8.DecodeRune(data)
	if r == utf8.RuneError && size == 1 {
		return invalid, 1
	}
	return r, size
}

// accepts reports whether an instruction consumes a character.
func accepts(inst *syntax.Inst, r rune) bool {
	switch inst.Op {
	case syntax.InstRune, syntax.InstRune1:
		return r >= 0 && inst.MatchRune(r)
	case syntax.InstRuneAny:
		return r >= 0
	case syntax.InstRuneAnyNotNL:
		return r >= 0 && r != '\n'
	}
	return false
}

// kindOf returns a character that stands for all those which the assertions treat alike.
func kindOf(r rune) rune {
	switch {
	case r == edge, r == '\n':
		return r
	case IsWord(r):
		return wordKind
	}
	return otherKind
}

// assertionsBetween returns the assertions that hold between two kinds of character, as kindOf returns them.
func assertionsBetween(before, after rune) syntax.EmptyOp {
	holds := syntax.EmptyOpContext(before, after)
	if after == wordKind {
		return holds | wordStart
	}
	return holds | wordEnd
}
