package docx

import (
	"regexp"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// blocks returns the lines of the paragraphs and tables in an element.
func (r *reader) blocks(parent *xmltree.Node) (lines []line) {
	for _, n := range office.Content(parent) {
		lines = append(lines, r.block(n)...)
	}
	return lines
}

func (r *reader) block(n *xmltree.Node) []line {
	switch n.Name {
	case "p":
		return r.paragraph(n)
	case "tbl":
		return r.table(n)
	case "altChunk":
		r.hasGaps = true
		return []line{plainLine(markup.Named("embedded document", "not read; the person can save the file in Word"))}
	case "commentRangeStart", "commentRangeEnd":
		r.noteCommentRange(n)
	}
	return r.blocks(n)
}

// paragraph returns a paragraph's line, followed by those of its text boxes and charts.
func (r *reader) paragraph(p *xmltree.Node) []line {
	properties := p.Child("pPr")
	style := properties.Child("pStyle").Attr("val")
	outer := r.following
	r.following = nil
	l := line{node: p, part: r.part}
	pieces := r.inline(p, r.styles.look(look{}, style))
	// This empty piece is where an edit adds text to the paragraph's end.
	l.cells = [][]markup.Piece{append(markup.Mark(pieces), markup.Piece{Source: p})}
	if properties.Child("rPr", "del") == nil && properties.Child("rPr", "moveFrom") == nil {
		l.prefix = r.numbering.next(properties)
	}
	if strings.TrimSpace(markup.Join(pieces)) == "" {
		l.prefix = prefix{}
	} else if heading := markup.Heading(r.styles.headingLevel(properties)); heading != "" {
		l.prefix = prefix{text: heading + strings.TrimLeft(l.prefix.text, " "), pattern: heading + l.prefix.pattern}
	}
	lines := append([]line{l}, r.following...)
	r.following = outer
	return lines
}

// literally returns the regular expression for a text as it is shown.
func literally(text string) string { return regexp.QuoteMeta(markup.Clean(text)) }

// table returns a line for each row, and a rule under the first.
func (r *reader) table(table *xmltree.Node) (lines []line) {
	for row := range table.Below("tr") {
		l := line{node: row, part: r.part}
		addEmpty := func(count int, text string) {
			for range min(count, markup.MaxSpan) {
				l.cells = append(l.cells, []markup.Piece{{Text: text}})
			}
		}
		addEmpty(row.Child("trPr", "gridBefore").Int("val", 0), "")
		for cell := range row.Below("tc") {
			pieces := flatten(r.blocks(cell))
			switch properties := cell.Child("tcPr"); {
			case markup.Join(pieces) != "":
			case continuesMerge(properties.Child("vMerge")):
				pieces = []markup.Piece{{Text: markup.MergedUp}}
			case continuesMerge(properties.Child("hMerge")):
				pieces = []markup.Piece{{Text: markup.MergedLeft}}
			}
			l.cells = append(l.cells, pieces)
			addEmpty(cell.Child("tcPr", "gridSpan").Int("val", 1)-1, markup.MergedLeft)
		}
		lines = append(lines, l)
	}
	if len(lines) > 1 {
		return slices.Insert(lines, 1, plainLine(markup.Rule(len(lines[0].cells))))
	}
	return lines
}

func continuesMerge(merge *xmltree.Node) bool { return merge != nil && merge.Attr("val") != "restart" }

// flatten returns some lines as the pieces of one. The cells of a table among them have " ¦ " between.
func flatten(lines []line) (pieces []markup.Piece) {
	for _, l := range lines {
		if text := l.String(); text == "" || strings.HasPrefix(text, markup.Rule(1)) {
			continue
		}
		if pieces != nil {
			pieces = append(pieces, markup.Piece{Text: markup.Break})
		}
		pieces = append(pieces, markup.Piece{Text: l.prefix.text})
		for i, cell := range l.cells {
			if i > 0 {
				pieces = append(pieces, markup.Piece{Text: " ¦ "})
			}
			pieces = append(pieces, cell...)
		}
	}
	if pieces == nil && len(lines) > 0 && lines[0].node.Is("p") {
		return []markup.Piece{{Source: lines[0].node}}
	}
	return pieces
}
