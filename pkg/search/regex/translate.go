package regex

import (
	"errors"
	"regexp/syntax"
	"strconv"
	"strings"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

const (
	wordClass = `\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc}\x{200C}\x{200D}\x{24B6}-\x{24E9}` +
		`\x{1F130}-\x{1F149}\x{1F150}-\x{1F169}\x{1F170}-\x{1F189}`
	spaceClass = `\t-\r\x{85}\p{Z}`
)

var (
	wordRanges     = lazyRanges(wordClass)
	nonWordRanges  = lazyRanges("^" + wordClass)
	spaceRanges    = lazyRanges(spaceClass)
	nonSpaceRanges = lazyRanges("^" + spaceClass)
)

// unicodeClass returns what to write between brackets for an escape such as \w, which Go knows only for ASCII.
// It takes the escape's letter, and returns "" if that names no such class.
func unicodeClass(letter byte) string {
	switch letter {
	case 'd':
		return `\p{Nd}`
	case 'D':
		return `\P{Nd}`
	case 'w':
		return wordRanges()
	case 'W':
		return nonWordRanges()
	case 's':
		return spaceRanges()
	case 'S':
		return nonSpaceRanges()
	}
	return ""
}

// lazyRanges returns a function that writes a class out as plain ranges, which can stand inside any other class.
// The work is done at its first call.
func lazyRanges(class string) func() string {
	return sync.OnceValue(func() string {
		tree, _ := syntax.Parse("["+class+"]", syntax.Perl) // The classes are constants.
		var written []byte
		for i, r := range tree.Rune {
			if i%2 == 1 {
				written = append(written, '-')
			}
			written = append(written, `\x{`...)
			written = strconv.AppendInt(written, int64(r), 16)
			written = append(written, '}')
		}
		return string(written)
	})
}

var (
	// codePoint matches an escape such as \u00E9 or \u{E9}.
	codePoint = lazy.Regexp(`^\\(?:[uU]\{([[:xdigit:]]+)}|u([[:xdigit:]]{4})|U([[:xdigit:]]{8}))`)
	// spacedCount matches a count such as {1, 3}, which Go takes only without spaces.
	spacedCount = lazy.Regexp(`^\{ *\d+ *(, *\d* *)?}`)
	// classOperator matches what ripgrep reads, inside a class, as an operator or a nested class.
	classOperator = lazy.Regexp(`^(&&|--[^\]]|\[[^\[\]\\]+\]([^\[\]]|\[[^\[\]]+\])*\])`)
)

// Go has no \< and \>. They go through its parser as two characters that text never has, and then become assertions.
const (
	wordStartMark = '\uFDD0'
	wordEndMark   = '\uFDD1'

	// Beside \b, these assertions are all that \< and \> need: that a word character follows, or that none does.
	wordStart syntax.EmptyOp = 1 << 6
	wordEnd   syntax.EmptyOp = 1 << 7
)

// makeAssertions turns each instruction that matches wordStartMark or wordEndMark into the assertion it stands for.
func makeAssertions(program *syntax.Prog) {
	for i, inst := range program.Inst {
		if len(inst.Rune) != 1 {
			continue
		}
		switch inst.Rune[0] {
		case wordStartMark:
			program.Inst[i] = syntax.Inst{Op: syntax.InstEmptyWidth, Out: inst.Out, Arg: uint32(wordStart)}
		case wordEndMark:
			program.Inst[i] = syntax.Inst{Op: syntax.InstEmptyWidth, Out: inst.Out, Arg: uint32(wordEnd)}
		}
	}
}

// translate rewrites a pattern from ripgrep's syntax into Go's. It fails for what Go would silently read otherwise.
func translate(text string) (string, error) {
	var out strings.Builder
	classStart := -1 // This is the offset of the open class's first member, or -1 outside a class.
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
			escape, length := translateEscape(rest, inClass)
			out.WriteString(escape)
			i += length - 1
			continue
		case !inClass && rest[0] == '[':
			classStart = i + 1
			if strings.HasPrefix(rest, "[^") {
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

// translateEscape returns, in Go's syntax, the escape with which text starts, and how many bytes of text that is.
func translateEscape(text string, inClass bool) (translated string, length int) {
	const (
		atWordStart = "(?:" + string(wordStartMark) + `\b)`
		atWordEnd   = "(?:" + string(wordEndMark) + `\b)`
	)
	letter := text[1]
	switch class := unicodeClass(letter); {
	case class != "" && !inClass:
		return "(?-i:[" + class + "])", 2 // Folding its case would take milliseconds, and add nothing.
	case class != "" && strings.HasPrefix(text[2:], "-"):
		return class + `\-`, 3 // A hyphen after a class makes no range with it.
	case class != "":
		return class, 2
	case letter == '<' && !inClass:
		return atWordStart, 2
	case letter == '>' && !inClass:
		return atWordEnd, 2
	case strings.HasPrefix(text, `\b{start}`):
		return atWordStart, len(`\b{start}`)
	case strings.HasPrefix(text, `\b{end}`):
		return atWordEnd, len(`\b{end}`)
	case letter == 'u' || letter == 'U':
		if found := codePoint().FindStringSubmatch(text); found != nil {
			return `\x{` + strings.Join(found[1:], "") + "}", len(found[0])
		}
	}
	return text[:2], 2
}
