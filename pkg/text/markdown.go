package text

import (
	"strings"
	"unicode"
)

// Printable puts words on one line, with nothing in them that hides or reorders the rest.
func Printable(words string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '\uFFFD'
	}, words)
}

// CodeSpan gives Markdown in which nothing is markup, a link or a mention.
func CodeSpan(words string) string {
	fence := "`"
	for strings.Contains(words, fence) {
		fence += "`"
	}
	if words = Printable(words); words == "" || fence != "`" {
		words = " " + words + " "
	}
	return fence + words + fence
}
