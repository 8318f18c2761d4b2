package reply

import (
	"strings"
	"unicode"
)

// Printable puts words on one line, with nothing in them that hides or reorders the rest.
func Printable(words string) string { return printable(words, "") }

// PrintableLines is Printable for a text whose lines and tabs stay.
func PrintableLines(lines string) string {
	return printable(strings.ReplaceAll(lines, "\r\n", "\n"), "\n\t")
}

func printable(words, kept string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) || strings.ContainsRune(kept, r) {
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
