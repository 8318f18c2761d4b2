package compliance

import (
	"fmt"
	"html"
	"strings"
)

const printableStart = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Audit packet for %s</title>
<style>
@page { margin: 16mm; @bottom-right { content: counter(page) " of " counter(pages); font: 8pt sans-serif } }
body { font: 10pt/1.4 system-ui, sans-serif; color: #111; background: #fff; max-width: 60em; margin: 2em auto }
@media print { body { margin: 0 } }
h2 { border-bottom: 1px solid; margin-top: 1.6em }
h2, h3 { break-after: avoid }
table { border-collapse: collapse; width: 100%%; font-size: 8.5pt; margin: 0.8em 0 }
th, td { border: 1px solid #bbb; padding: 3px 6px; text-align: left; vertical-align: top }
table:has(tr:nth-child(20)) td:nth-child(2) { min-width: 18em }
th { background: #eee }
tr { break-inside: avoid }
code { font: inherit; overflow-wrap: anywhere }
</style>
`

// printable returns a packet's first page as HTML that loads nothing and prints well. It knows only the Markdown that
// index writes. A library for all of it would add an eighth to the bridge's memory.
func (run *Run) printable(markdown []byte) []byte {
	page := fmt.Appendf(nil, printableStart, html.EscapeString(run.Manifest.Repository))
	for block := range strings.SplitSeq(strings.TrimSpace(string(markdown)), "\n\n") {
		marks, title, _ := strings.Cut(block, " ")
		switch {
		case block[0] == '#':
			page = fmt.Appendf(page, "<h%d>%s</h%[1]d>\n", len(marks), inlineHTML(title))
		case block[0] == '|':
			page = append(page, tableHTML(block)...)
		case strings.HasPrefix(block, "**"):
			page = fmt.Appendf(page, "<p><strong>%s</strong></p>\n", inlineHTML(strings.Trim(block, "*")))
		default:
			page = fmt.Appendf(page, "<p>%s</p>\n", inlineHTML(block))
		}
	}
	return page
}

// tableHTML takes what writeTable wrote, in which only a pipe between cells has a space before it.
func tableHTML(table string) string {
	row := func(line, tag string) (cells string) {
		for cell := range strings.SplitSeq(strings.TrimSuffix(line[1:], " |"), " |") {
			cells += "<" + tag + ">" + inlineHTML(strings.ReplaceAll(cell, `\|`, "|")) + "</" + tag + ">"
		}
		return "<tr>" + cells + "</tr>\n"
	}
	lines := strings.Split(table, "\n")
	rows := []string{"<table>\n<thead>", row(lines[0], "th"), "</thead>"}
	for _, line := range lines[2:] {
		rows = append(rows, row(line, "td"))
	}
	return strings.Join(rows, "") + "</table>\n"
}

// inlineHTML escapes a text, and turns its code spans into elements.
func inlineHTML(text string) string {
	start := strings.IndexByte(text, '`')
	if start < 0 {
		return html.EscapeString(strings.TrimSpace(text))
	}
	inside := strings.TrimLeft(text[start:], "`")
	code, rest, _ := strings.Cut(inside, text[start:len(text)-len(inside)])
	return html.EscapeString(
		text[:start],
	) + "<code>" + html.EscapeString(
		strings.TrimSpace(code),
	) + "</code> " + inlineHTML(
		rest,
	)
}
