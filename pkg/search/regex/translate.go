package regex

import (
	"errors"
	"regexp/syntax"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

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

// classes are the insides of the character classes that Go knows only for ASCII.
var classes = map[byte]func() string{
	'd': func() string { return `\p{Nd}` }, 'D': func() string { return `\P{Nd}` },
	'w': ranges(wordClass, false), 'W': ranges(wordClass, true),
	's': ranges(spaceClass, false), 'S': ranges(spaceClass, true),
}

const (
	wordClass  = `\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc}\x{200C}\x{200D}\x{24B6}-\x{24E9}\x{1F130}-\x{1F149}\x{1F150}-\x{1F169}\x{1F170}-\x{1F189}`
	spaceClass = `\t-\r\x{85}\p{Z}`
)

func ranges(class string, negated bool) func() string {
	return sync.OnceValue(func() string {
		tree, _ := syntax.Parse("["+map[bool]string{true: "^"}[negated]+class+"]", syntax.Perl)
		var written []byte
		for i, r := range tree.Rune {
			if i%2 == 1 {
				written = append(written, '-')
			}
			written = append(strconv.AppendInt(append(written, `\x{`...), int64(r), 16), '}')
		}
		return string(written)
	})
}

var codePoint = lazy.Regexp(`^\\(?:[uU]\{([[:xdigit:]]+)}|u([[:xdigit:]]{4})|U([[:xdigit:]]{8}))`)

var (
	spacedCount   = lazy.Regexp(`^\{ *\d+ *(, *\d* *)?}`)
	classOperator = lazy.Regexp(`^(&&|--[^\]]|\[[^\[\]\\]+\]([^\[\]]|\[[^\[\]]+\])*\])`)
)

// Go has no \< and \>. They go through its parser as two characters that text never has, and are then made assertions.
const (
	wordStartMark, wordEndMark                = '\uFDD0', '\uFDD1'
	wordStart, wordEnd         syntax.EmptyOp = 1 << 6, 1 << 7
)

func makeAssertions(program *syntax.Prog) {
	for i, inst := range program.Inst {
		if op := map[string]syntax.EmptyOp{string(wordStartMark): wordStart, string(wordEndMark): wordEnd}[string(inst.Rune[:min(len(inst.Rune), 2)])]; op != 0 {
			program.Inst[i] = syntax.Inst{Op: syntax.InstEmptyWidth, Out: inst.Out, Arg: uint32(op)}
		}
	}
}

// between gives the assertions that hold between two kinds of character.
func between(before, after rune) syntax.EmptyOp {
	holds := syntax.EmptyOpContext(before, after)
	if after == 'a' {
		return holds | wordStart
	}
	return holds | wordEnd
}

// translate writes a pattern in Go's syntax.
func translate(text string) (string, error) {
	var out strings.Builder
	classStart := -1 // where the open class's first member is
	for i := 0; i < len(text); i++ {
		rest, inClass := text[i:], classStart >= 0
		switch {
		case strings.HasPrefix(rest, `\b{start-`), strings.HasPrefix(rest, `\b{end-`):
			return "", errors.New("half boundaries are not supported")
		case !inClass && rest[0] == '{' && spacedCount().MatchString(rest):
			count := spacedCount().FindString(rest)
			out.WriteString(strings.ReplaceAll(count, " ", ""))
			i += len(count) - 1
			continue
		case rest[0] == '\\' && len(rest) > 1:
			i += translateEscape(&out, rest, inClass) - 1
			continue
		case !inClass && rest[0] == '[':
			if classStart = i + 1; strings.HasPrefix(rest, "[^") {
				classStart++
			}
		case inClass && strings.HasPrefix(rest, "[:") && strings.Contains(rest, ":]"):
			name, _, _ := strings.Cut(rest, ":]")
			out.WriteString(name + ":]")
			i += len(name) + 1
			continue
		case inClass && classOperator().MatchString(rest) && (i > classStart || rest[0] == '['):
			return "", errors.New("nested classes, and && and -- between classes, are not supported")
		case inClass && rest[0] == ']' && i > classStart:
			classStart = -1
		}
		out.WriteByte(rest[0])
	}
	return out.String(), nil
}

// translateEscape gives how much of text it has used.
func translateEscape(out *strings.Builder, text string, inClass bool) int {
	switch class := classes[text[1]]; {
	case class != nil && inClass:
		if out.WriteString(class()); strings.HasPrefix(text[2:], "-") { // which does not make a range with it
			out.WriteString(`\-`)
			return 3
		}
	case class != nil:
		out.WriteString("(?-i:[" + class() + "])") // folding its case would take milliseconds, and add nothing
	case text[1] == '<' && !inClass, strings.HasPrefix(text, `\b{start}`):
		out.WriteString("(?:" + string(wordStartMark) + `\b)`)
		return map[byte]int{'<': 2, 'b': len(`\b{start}`)}[text[1]]
	case text[1] == '>' && !inClass, strings.HasPrefix(text, `\b{end}`):
		out.WriteString("(?:" + string(wordEndMark) + `\b)`)
		return map[byte]int{'>': 2, 'b': len(`\b{end}`)}[text[1]]
	case text[1] == 'u' || text[1] == 'U':
		if found := codePoint().FindStringSubmatch(text); found != nil {
			out.WriteString(`\x{` + strings.Join(found[1:], "") + "}")
			return len(found[0])
		}
		fallthrough
	default:
		out.WriteString(text[:2])
	}
	return 2
}
