package outline

import (
	"strings"
	"unicode/utf8"
)

// A lexis is how a language differs from C in its comments and strings.
type lexis struct {
	python, script, rust                     bool
	rawBackticks, tripleQuotes, preprocessor bool
}

type kind uint8

const (
	mark kind = iota
	word
	literal
	macro // the name in a #define
)

type token struct {
	text string
	at   int
	// last is the token that closes this one if it is a bracket, and otherwise itself.
	last       int32
	kind       kind
	opensALine bool
}

func (t token) isOneOf(marks string) bool { return len(t.text) == 1 && strings.Contains(marks, t.text) }

const maxNesting = 200

type lexer struct {
	lexis
	*interrupt
	source string
	tokens []token
	open   []int32 // the brackets not yet closed
	// branches has how many were open at each #if.
	branches []int
	nesting  int
}

func (l lexis) tokens(i *interrupt, source string) []token {
	x := &lexer{lexis: l, interrupt: i, source: source, tokens: make([]token, 0, len(source)/6)}
	x.run(0, false)
	for _, unclosed := range x.open {
		x.tokens[unclosed].last = int32(len(x.tokens) - 1)
	}
	return x.tokens
}

func isWordByte(b byte) bool {
	return b >= utf8.RuneSelf || b == '_' || b == '$' || b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '0' && b <= '9'
}

// after gives the offset past the next end, or the end of the source.
func (x *lexer) after(from int, end string) int {
	if i := strings.Index(x.source[min(from, len(x.source)):], end); i >= 0 {
		return from + i + len(end)
	}
	return len(x.source)
}

// run reads to the end, or in a template string to the brace that ends the expression.
func (x *lexer) run(at int, inTemplate bool) int {
	for opensALine, wasOpen := !inTemplate, len(x.open); at < len(x.source); {
		x.check()
		rest, start := x.source[at:], at
		var k kind
		switch b := rest[0]; {
		case b == '\n':
			at, opensALine = at+1, true
			continue
		case b <= ' ':
			at++
			continue
		case strings.HasPrefix(rest, "\\\n"):
			at += 2
			continue
		case x.python && b == '#', !x.python && strings.HasPrefix(rest, "//"):
			at, opensALine = x.after(at, "\n"), true
			continue
		case !x.python && strings.HasPrefix(rest, "/*"):
			at = x.blockComment(at)
			continue
		case x.preprocessor && b == '#' && opensALine:
			at = x.directive(at)
			continue
		case inTemplate && b == '}' && len(x.open) <= wasOpen:
			return at + 1
		case b == '`' && x.script:
			x.add(token{text: "`", at: at, kind: literal, opensALine: opensALine})
			at, opensALine = x.template(at+1), false
			start, k = at-1, literal
		default:
			at, k = x.next(at)
		}
		x.add(token{text: x.source[start:at], at: start, kind: k, opensALine: opensALine})
		opensALine = false
	}
	return len(x.source)
}

// next gives the end and the kind of the token at an offset.
func (x *lexer) next(at int) (int, kind) {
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
		return at + 2, mark
	}
	return at + 1, mark
}

func (x *lexer) add(t token) {
	index := int32(len(x.tokens))
	t.last = index
	if x.tokens = append(x.tokens, t); t.kind != mark {
		return
	}
	if closes := strings.Index(")]}", t.text); closes >= 0 {
		const mostUnclosed = 3
		for i := len(x.open) - 1; i >= max(len(x.open)-mostUnclosed, 0); i-- {
			if x.tokens[x.open[i]].text[0] == "([{"[closes] {
				x.tokens[x.open[i]].last, x.open = index, x.open[:i]
				break
			}
		}
	} else if t.isOneOf("([{") {
		x.open = append(x.open, index)
	}
}

func (x *lexer) blockComment(at int) int {
	end := x.after(at+2, "*/")
	for from, owed := at+2, 0; x.rust && end < len(x.source); { // Rust's nest
		if owed += strings.Count(x.source[from:max(end-2, from)], "/*"); owed == 0 {
			break
		}
		from, end, owed = end, x.after(end, "*/"), owed-1
	}
	return end
}

// literal gives the end of the string, character or regular expression at an offset, or the offset if there is none.
func (x *lexer) literal(at int) int {
	rest := x.source[at:]
	switch b := rest[0]; {
	case (x.python || x.tripleQuotes) && (strings.HasPrefix(rest, `"""`) || strings.HasPrefix(rest, `'''`)):
		return x.quoted(at, rest[:3], true)
	case b == '\'' && x.rust:
		if _, size := utf8.DecodeRuneInString(
			rest[1:],
		); !strings.HasPrefix(rest, `'\`) &&
			!strings.HasPrefix(rest[1+size:], "'") {
			return at // a lifetime
		}
		fallthrough
	case b == '"', b == '\'':
		return x.quoted(at, rest[:1], x.rust)
	case b == '`' && x.rawBackticks:
		return x.after(at+1, "`")
	case x.rust && (b == 'r' || strings.HasPrefix(rest, "br")):
		hashes := strings.TrimPrefix(rest, "b")[1:]
		if body := strings.TrimLeft(hashes, "#"); strings.HasPrefix(body, `"`) {
			return x.after(len(x.source)-len(body)+1, `"`+hashes[:len(hashes)-len(body)])
		}
	case b == '/' && x.script && x.expectsValue():
		return x.regularExpression(at)
	}
	return at
}

// longestLiteral bounds the search for the end of what may be only an apostrophe or a division.
const longestLiteral = 64 << 10

func (x *lexer) quoted(at int, quote string, multiline bool) int {
	for i := at + len(quote); i < len(x.source) && (multiline || (x.source[i] != '\n' && i < at+longestLiteral)); i++ {
		if x.source[i] == '\\' {
			i++
		} else if x.source[i] == quote[0] && strings.HasPrefix(x.source[i:], quote) {
			return i + len(quote)
		}
	}
	return at
}

func (x *lexer) expectsValue() bool {
	if len(x.tokens) == 0 {
		return true
	}
	before := x.tokens[len(x.tokens)-1]
	return (before.kind == mark && !before.isOneOf(")]}<")) || before.text == "return" || before.text == "case"
}

func (x *lexer) regularExpression(at int) int {
	const longest = 2000
	inClass := false
	for i := at + 1; i < min(len(x.source), at+longest) && x.source[i] != '\n'; i++ {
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

// template gives the offset past the closing backtick.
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

// directive reads a line of C's preprocessor, and gives its end.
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
			x.add(token{text: x.source[name:nameEnd], at: name, kind: macro, opensALine: true})
		}
	case strings.HasPrefix(line, "if"):
		x.branches = append(x.branches, len(x.open))
	case len(x.branches) == 0:
	case strings.HasPrefix(line, "el"): // both branches may open the same block
		x.open = x.open[:min(len(x.open), x.branches[len(x.branches)-1])]
	case strings.HasPrefix(line, "endif"):
		x.branches = x.branches[:len(x.branches)-1]
	}
	return end
}
