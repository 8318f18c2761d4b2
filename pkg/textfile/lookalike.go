package textfile

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// unseen is what plainForm returns for a character that takes no room.
const unseen = -1

// plainForm returns the ASCII character that another looks like, with a name for the other. A character that looks like
// none is returned as it is.
func plainForm(r rune) (plain rune, name string) {
	switch {
	case r < utf8.RuneSelf:
		return r, ""
	case r == '\u00A0', r == '\u202F':
		return ' ', "a no-break space"
	case unicode.Is(unicode.Zs, r):
		return ' ', "a space of another width"
	case unicode.Is(unicode.Cf, r):
		return unseen, "an invisible character"
	case unicode.Is(unicode.Pd, r), r == '−':
		return '-', "a dash"
	case r == '‘', r == '’':
		return '\'', "a curly quote"
	case r == '“', r == '”':
		return '"', "a curly quote"
	}
	return r, ""
}

// lookAlikeReason returns a clause, led by a semicolon, that names the first character which keeps old from matching a
// text that looks the same. It returns "" if there is no such text.
func lookAlikeReason(content, old string) string {
	toPlain := func(r rune) rune {
		plain, _ := plainForm(r)
		return plain
	}
	plainContent, plainOld := strings.Map(toPlain, content), strings.Map(toPlain, old)
	at := strings.Index(plainContent, plainOld)
	if at < 0 || plainOld == "" {
		return ""
	}
	rest := content
	for skipped := utf8.RuneCountInString(plainContent[:at]); rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		if toPlain(r) != unseen {
			if skipped == 0 {
				break
			}
			skipped--
		}
		rest = rest[size:]
	}
	for _, wanted := range old {
		has, size := utf8.DecodeRuneInString(rest)
		if has != wanted {
			line := strings.Count(content[:len(content)-len(rest)], "\n") + 1
			return fmt.Sprintf("; line %d has %s where oldText has %s", line, describeRune(has), describeRune(wanted))
		}
		rest = rest[size:]
	}
	return ""
}

// describeRune names a character. It does not quote a plain one, since the first line of an error holds no file's text.
func describeRune(r rune) string {
	switch _, name := plainForm(r); {
	case r == ' ':
		return "a space"
	case name == "":
		return "a plain character"
	default:
		return fmt.Sprintf("%U (%s)", r, name)
	}
}
