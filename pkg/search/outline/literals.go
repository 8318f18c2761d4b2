package outline

import (
	"strings"
	"unicode/utf8"
)

// literal returns the end of the string, character or regular expression at an offset, or the offset if there is none.
func (x *lexer) literal(at int) int {
	rest := x.source[at:]
	switch b := rest[0]; {
	case (x.python || x.tripleQuotes) && (strings.HasPrefix(rest, `"""`) || strings.HasPrefix(rest, `'''`)):
		return x.quoted(at, rest[:3], true)
	case b == '\'' && x.rust && isLifetime(rest):
		return at
	case b == '"', b == '\'':
		return x.quoted(at, rest[:1], x.rust)
	case b == '`' && x.rawBackticks:
		return x.endOf(at+1, "`")
	case x.rust && (b == 'r' || strings.HasPrefix(rest, "br")):
		return x.rawString(at)
	case b == '/' && x.script && x.expectsValue():
		return x.regularExpression(at)
	}
	return at
}

// isLifetime reports whether Rust source that starts with an apostrophe starts with a lifetime, and not a character.
func isLifetime(source string) bool {
	_, size := utf8.DecodeRuneInString(source[1:])
	return !strings.HasPrefix(source, `'\`) && !strings.HasPrefix(source[1+size:], "'")
}

// rawString returns the end of Rust's raw string, such as r#"text"#, at an offset, or the offset if there is none.
func (x *lexer) rawString(at int) int {
	afterPrefix := strings.TrimPrefix(x.source[at:], "b")[1:]
	quoted := strings.TrimLeft(afterPrefix, "#")
	if !strings.HasPrefix(quoted, `"`) {
		return at
	}
	hashes := afterPrefix[:len(afterPrefix)-len(quoted)]
	return x.endOf(len(x.source)-len(quoted)+1, `"`+hashes)
}

// maxLiteralBytes bounds the search for the end of what may be only an apostrophe.
const maxLiteralBytes = 64 << 10

// quoted returns the end of the string that starts with a quote at an offset, or the offset if the string is not
// closed.
func (x *lexer) quoted(at int, quote string, multiline bool) int {
	for i := at + len(quote); i < len(x.source) && (multiline || (x.source[i] != '\n' && i < at+maxLiteralBytes)); i++ {
		if x.source[i] == '\\' {
			i++
		} else if x.source[i] == quote[0] && strings.HasPrefix(x.source[i:], quote) {
			return i + len(quote)
		}
	}
	return at
}

// expectsValue reports whether a value must come next, so that a slash starts a regular expression and is no division.
func (x *lexer) expectsValue() bool {
	if len(x.tokens) == 0 {
		return true
	}
	before := x.tokens[len(x.tokens)-1]
	return (before.kind == punctuation && !before.isOneOf(")]}<")) || before.text == "return" || before.text == "case"
}

// regularExpression returns the end of the regular expression at an offset, or the offset if its line has no closing
// slash.
func (x *lexer) regularExpression(at int) int {
	const maxLength = 2000 // The slash may be only a division.
	inClass := false
	for i := at + 1; i < min(len(x.source), at+maxLength) && x.source[i] != '\n'; i++ {
		switch x.source[i] {
		case '\\':
			i++
		case '[', ']':
			inClass = x.source[i] == '['
		case '/':
			if !inClass {
				return i + 1
			}
		}
	}
	return at
}

// template adds the tokens of the expressions in a template string whose text starts at an offset, and returns the
// offset past its closing backtick.
func (x *lexer) template(at int) int {
	x.nesting++
	defer func() { x.nesting-- }()
	for ; at < len(x.source); at++ {
		switch {
		case x.source[at] == '\\':
			at++
		case x.source[at] == '`':
			return at + 1
		case strings.HasPrefix(x.source[at:], "${") && x.nesting < maxNesting:
			at = x.run(at+2, true) - 1
		}
	}
	return len(x.source)
}
