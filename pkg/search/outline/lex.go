package outline

import (
	"strings"
	"unicode/utf8"
)

// A dialect says how a language differs from C in its comments and literals.
type dialect struct {
	// python has # comments and triple quotes.
	python bool
	// script has template strings, regular expressions and #private names.
	script bool
	// rust has lifetimes, raw strings, strings of several lines and nested comments.
	rust bool

	rawBackticks, tripleQuotes, preprocessor bool
}

// A tokenKind says what a token is.
type tokenKind uint8

const (
	punctuation tokenKind = iota
	word                  // A name or a keyword.
	literal               // A number, a string or a regular expression.
	macro                 // The name in a #define.
)

// A token is a piece of source that is neither space nor comment.
type token struct {
	text string
	// at is its offset in the source.
	at int
	// last is the index of the token that closes this one if it opens a bracket, and otherwise its own.
	last       int32
	kind       tokenKind
	startsLine bool
}

// end returns the offset just past the token.
func (t token) end() int { return t.at + len(t.text) }

// isOneOf reports whether the token is one of the characters in marks.
func (t token) isOneOf(marks string) bool { return len(t.text) == 1 && strings.Contains(marks, t.text) }

// maxNesting bounds the recursion of the lexer and of the scanner.
const maxNesting = 200

// A lexer splits source into tokens, and pairs their brackets.
type lexer struct {
	dialect
	*interrupt
	source string
	tokens []token
	// open has the indexes of the brackets that are not closed yet.
	open []int32
	// branches has, for each #if that has not ended, how many brackets were open at it.
	branches []int
	// nesting is how many template strings the lexer is inside.
	nesting int
}

// tokens returns the tokens of source. A bracket that is never closed reaches to the last of them.
func (d dialect) tokens(i *interrupt, source string) []token {
	x := &lexer{dialect: d, interrupt: i, source: source, tokens: make([]token, 0, len(source)/6)}
	x.run(0, false)
	for _, unclosed := range x.open {
		x.tokens[unclosed].last = int32(len(x.tokens) - 1)
	}
	return x.tokens
}

// isWordByte reports whether a byte can be part of a name or a number. Every byte outside ASCII can.
func isWordByte(b byte) bool {
	isLetter := (b >= 'a' && b <= 'z') || (b >= 'A' && b <= 'Z')
	return isLetter || (b >= '0' && b <= '9') || b == '_' || b == '$' || b >= utf8.RuneSelf
}

// endOf returns the offset just past the next occurrence of end, or the end of the source if there is none.
func (x *lexer) endOf(from int, end string) int {
	if i := strings.Index(x.source[min(from, len(x.source)):], end); i >= 0 {
		return from + i + len(end)
	}
	return len(x.source)
}

// run adds the tokens from an offset to the end of the source, or in a template string to the brace that ends the
// expression. It returns the offset after them.
func (x *lexer) run(at int, inTemplate bool) int {
	startsLine := !inTemplate
	wasOpen := len(x.open)
	for at < len(x.source) {
		x.check()
		rest := x.source[at:]
		start := at
		var kind tokenKind
		switch b := rest[0]; {
		case b == '\n':
			at++
			startsLine = true
			continue
		case b <= ' ':
			at++
			continue
		case strings.HasPrefix(rest, "\\\n"):
			at += 2
			continue
		case x.python && b == '#', !x.python && strings.HasPrefix(rest, "//"):
			at = x.endOf(at, "\n")
			startsLine = true
			continue
		case !x.python && strings.HasPrefix(rest, "/*"):
			at = x.blockComment(at)
			continue
		case x.preprocessor && b == '#' && startsLine:
			at = x.directive(at)
			continue
		case inTemplate && b == '}' && len(x.open) <= wasOpen:
			return at + 1
		case b == '`' && x.script:
			// Each backtick is a token, and between them come those of the template's expressions.
			x.add(token{text: "`", at: at, kind: literal, startsLine: startsLine})
			at = x.template(at + 1)
			start = at - 1
			kind = literal
			startsLine = false
		default:
			at, kind = x.next(at)
		}
		x.add(token{text: x.source[start:at], at: start, kind: kind, startsLine: startsLine})
		startsLine = false
	}
	return len(x.source)
}

// next returns the end and the kind of the token at an offset.
func (x *lexer) next(at int) (int, tokenKind) {
	rest := x.source[at:]
	if end := x.literal(at); end > at {
		return end, literal
	}
	if isWordByte(rest[0]) || (x.script && rest[0] == '#') {
		end := at + 1
		for end < len(x.source) && isWordByte(x.source[end]) {
			end++
		}
		if rest[0] >= '0' && rest[0] <= '9' {
			return end, literal
		}
		return end, word
	}
	switch rest[:min(2, len(rest))] {
	case "=>", "->", "::", "==", "!=", "<=":
		return at + 2, punctuation
	}
	return at + 1, punctuation
}

// add appends a token, and pairs it if it is a bracket.
func (x *lexer) add(t token) {
	index := int32(len(x.tokens))
	t.last = index
	x.tokens = append(x.tokens, t)
	if t.kind != punctuation {
		return
	}
	switch t.text {
	case "(", "[", "{":
		x.open = append(x.open, index)
	case ")":
		x.closeBracket("(", index)
	case "]":
		x.closeBracket("[", index)
	case "}":
		x.closeBracket("{", index)
	}
}

// closeBracket pairs the token at an index with the latest open bracket that has this text. In source with errors it
// passes over a few open brackets of other kinds.
func (x *lexer) closeBracket(opening string, index int32) {
	const maxUnclosed = 3
	for i := len(x.open) - 1; i >= max(len(x.open)-maxUnclosed, 0); i-- {
		if t := &x.tokens[x.open[i]]; t.text == opening {
			t.last = index
			x.open = x.open[:i]
			return
		}
	}
}

// blockComment returns the end of the /* comment at an offset.
func (x *lexer) blockComment(at int) int {
	end := x.endOf(at+2, "*/")
	if !x.rust {
		return end
	}
	// Rust's comments nest, so each further /* needs its own */.
	from := at + 2
	unclosed := 0
	for end < len(x.source) {
		unclosed += strings.Count(x.source[from:max(end-2, from)], "/*")
		if unclosed == 0 {
			break
		}
		unclosed--
		from = end
		end = x.endOf(from, "*/")
	}
	return end
}

// directive reads the line of C's preprocessor at an offset, and returns its end. Only the name in a #define becomes a
// token.
func (x *lexer) directive(at int) (end int) {
	for end = at; end < len(x.source) && x.source[end] != '\n'; end++ {
		if x.source[end] == '\\' {
			end++
		} else if strings.HasPrefix(x.source[end:], "/*") {
			end = x.blockComment(end) - 1
		}
	}
	end = min(end, len(x.source))
	line := strings.TrimLeft(x.source[at+1:end], " \t")
	switch {
	case strings.HasPrefix(line, "define"):
		if name := end - len(strings.TrimLeft(line[len("define"):], " \t")); name < end {
			nameEnd, _ := x.next(name)
			x.add(token{text: x.source[name:nameEnd], at: name, kind: macro, startsLine: true})
		}
	case strings.HasPrefix(line, "if"):
		x.branches = append(x.branches, len(x.open))
	case len(x.branches) == 0:
	case strings.HasPrefix(line, "el"): // Both branches may open the same block.
		x.open = x.open[:min(len(x.open), x.branches[len(x.branches)-1])]
	case strings.HasPrefix(line, "endif"):
		x.branches = x.branches[:len(x.branches)-1]
	}
	return end
}
