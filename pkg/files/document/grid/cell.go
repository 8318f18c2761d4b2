package grid

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/numfmt"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
)

// A Look is what a cell's style does to its value.
type Look struct {
	Format *numfmt.Format
	Style  markup.Style
}

// A Text is a cell's text, or a value such as TRUE or #N/A.
type Text struct {
	// Plain has no marks. Marked is how the text shows, if that differs.
	Plain, Marked string
}

// TextOf returns the Text of some pieces.
func TextOf(pieces []markup.Piece) Text {
	text := Text{Plain: markup.Join(pieces)}
	if marked := markup.Text(pieces...); marked != text.Plain {
		text.Marked = marked
	}
	return text
}

// A Cell holds a number or else a text, which may be the result of a formula.
type Cell struct {
	Column int
	Look
	Text
	IsNumber bool
	Number   float64
	// Formula has no leading "=". LacksResult says that no program has calculated it since it, or its input, changed.
	Formula     string
	LacksResult bool
}

// Show returns the cell in one of the ways that wire.Part.Cells names.
func (c *Cell) Show(way string, from1904 bool) string {
	switch {
	case c.Formula != "" && way == wire.Formulas:
		return "=" + c.Formula
	case c.LacksResult:
		return "=" + c.Formula + " [not calculated]"
	case way == wire.Formulas && strings.HasPrefix(c.Plain, "="):
		return "'" + c.Plain
	case way != "" && c.IsNumber:
		return c.Format.Raw(c.Number, from1904)
	case way != "":
		return c.Plain
	}
	text := cmp.Or(c.Marked, c.Plain)
	if c.IsNumber {
		text = c.Format.Number(c.Number, from1904)
	} else if text != "" {
		text = c.Format.Text(text)
	}
	if c.Style != 0 {
		return markup.Text(markup.Piece{Text: text, Style: c.Style})
	}
	return text
}

// printCode matches the codes for a font, a color, a position or a field in a sheet's header or footer.
var printCode = regexp.MustCompile(`&("[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|[A-Za-z])`)

// PrintedText returns the words of a sheet's header or footer.
func PrintedText(header string) string {
	parts := strings.Split(header, "&&")
	for i, part := range parts {
		parts[i] = printCode.ReplaceAllString(part, " ")
	}
	text := strings.Join(strings.Fields(strings.Join(parts, "&")), " ")
	if text == "Page" { // This is all that is left of the footer which LibreOffice gives every sheet.
		return ""
	}
	return text
}
