package compliance

import (
	"fmt"
	"strings"
	"unicode"
)

// printable puts text on one line, with nothing in it that hides or reorders the rest.
func printable(words string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '\uFFFD'
	}, words)
}

// code makes a span in which nothing is markup, a link or a mention.
func code(words string) string {
	fence := "`"
	for strings.Contains(words, fence) {
		fence += "`"
	}
	if words = printable(words); words == "" || fence != "`" {
		words = " " + words + " "
	}
	return fence + words + fence
}

// table writes rows whose first is the heading.
func table(page *strings.Builder, rows [][]string) {
	for i, row := range rows {
		for _, cell := range row {
			// A backslash before the escape would undo it.
			fmt.Fprintf(page, "| %s ", strings.NewReplacer(`\|`, `\ \|`, "|", `\|`).Replace(cell))
		}
		if page.WriteString("|\n"); i == 0 {
			page.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	page.WriteString("\n")
}
