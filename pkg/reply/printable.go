package reply

import (
	"strings"
	"unicode"
)

// Printable returns text with U+FFFD in place of each character that could break the line, or hide or reorder the rest.
func Printable(text string) string { return printable(text, "") }

// PrintableLines is like Printable, but keeps line breaks and tabs. CRLF becomes LF.
func PrintableLines(lines string) string {
	return printable(strings.ReplaceAll(lines, "\r\n", "\n"), "\n\t")
}

// printable replaces each character that does not print, except those in kept, with U+FFFD.
func printable(text, kept string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) || strings.ContainsRune(kept, r) {
			return r
		}
		return '\uFFFD'
	}, text)
}

// CodeSpan returns text as a Markdown code span, in which nothing is taken for markup, a link or a mention.
func CodeSpan(text string) string {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	text = Printable(text)
	if text == "" || fence != "`" {
		text = " " + text + " "
	}
	return fence + text + fence
}
