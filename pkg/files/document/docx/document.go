// Package docx reads, changes and makes Word documents. Start with WriteText, Revise or Create.
//
// A document is read as lines, one for each paragraph and each row of a table. Every piece of a line knows the element
// that it came from. So Revise can compare those lines with an edited text, and change just the elements that differ.
package docx

import (
	"cmp"
	"errors"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// A line is a paragraph, a row of a table, or something that only stands for a part of the document.
type line struct {
	// node is the paragraph or the row, if it is one, and part is where that lies.
	node *xmltree.Node
	part *office.Part
	// prefix is what Word puts before a paragraph's own text, such as a number, or the sign of a heading.
	prefix prefix
	// cells has the pieces of each cell of a row. Any other line has one cell.
	cells    [][]markup.Piece
	isMarker bool
}

// A prefix is a text, with a regular expression for those that paragraphs of the same kind would have.
type prefix struct{ text, pattern string }

func plainLine(text string) line { return line{cells: [][]markup.Piece{{{Text: text}}}} }

func (l line) isRow() bool { return l.node.Is("tr") }

// String returns the line as it is written, or "" if it is blank.
func (l line) String() string {
	switch {
	case l.isMarker:
		return markup.MarkerLine(markup.Join(l.cells[0]))
	case !l.isRow():
		return markup.AsLine(l.prefix.text + markup.Join(l.cells[0]))
	}
	cells := make([]string, len(l.cells))
	for i, cell := range l.cells {
		cells[i] = markup.Join(cell)
	}
	return markup.AsLine(markup.Row(cells))
}

// A reader turns the parts of one document into lines.
type reader struct {
	// main holds the body, and part is the one that is being read.
	main, part *office.Part
	styles     *styles
	numbering  *numbering

	// fields are those that have begun and not ended.
	fields []*field
	// notes has, for footnotes, endnotes and comments, the number that each id has been given.
	notes map[string]map[string]int
	// quotes has the text that each comment is about, and quoting the ids of the comments whose text is being read.
	quotes  map[string]string
	quoting []string
	// revisers are the authors of tracked changes.
	revisers []string
	// following are the lines of the text boxes and charts in the current paragraph.
	following []line
	hasGaps   bool
}

func newReader(main *office.Part) *reader {
	styles := readStyles(main.First("styles").Root())
	return &reader{
		main:      main,
		styles:    styles,
		numbering: readNumbering(main.First("numbering").Root(), styles),
		notes:     map[string]map[string]int{"footnote": {}, "endnote": {}, "comment": {}},
		quotes:    map[string]string{},
	}
}

// WriteText writes a document's body, and then its notes, comments, headers and footers.
func WriteText(out *markup.Output, main *office.Part) error {
	r := newReader(main)
	for l := range r.lines {
		switch {
		case out.IsFull():
			return nil
		case l.isMarker:
			out.Marker("%s", markup.Join(l.cells[0]))
		default:
			out.Line(l.String())
		}
	}
	out.HasGaps = r.hasGaps
	if out.IsEmpty() {
		return errors.New("has no text: it is empty")
	}
	return nil
}

// lines yields all the lines of the document, of which some may be blank.
func (r *reader) lines(yield func(line) bool) {
	r.part = r.main
	for _, block := range cmp.Or(r.main.Root().Child("body"), r.main.Root()).All() {
		for _, l := range r.block(block) {
			if !yield(l) {
				return
			}
		}
	}
	var rest []line
	for _, kind := range []string{"footnote", "endnote", "comment"} {
		rest = append(rest, section(kind+"s", r.noteLines(kind))...)
	}
	for _, kind := range []string{"header", "footer"} {
		for _, r.part = range r.main.Linked(kind) {
			rest = append(rest, section(kind, r.blocks(r.part.Root()))...)
		}
	}
	if r.revisers != nil {
		rest = append(rest, section("tracked changes", []line{plainLine(markup.ChangesBy(r.revisers))})...)
	}
	for _, l := range rest {
		if !yield(l) {
			return
		}
	}
}

// section returns some lines after a marker, or nothing if all are blank.
func section(name string, lines []line) []line {
	if !slices.ContainsFunc(lines, func(l line) bool { return l.String() != "" }) {
		return nil
	}
	marker := plainLine(name)
	marker.isMarker = true
	return append([]line{marker}, lines...)
}

// noteLines returns the footnotes, the endnotes or the comments, in the order in which the text refers to them.
func (r *reader) noteLines(kind string) (lines []line) {
	r.part = r.main.First(kind + "s")
	// Only the separators between the text and its notes have a type.
	notes := slices.DeleteFunc(slices.Collect(r.part.Root().Each(kind)), func(n *xmltree.Node) bool {
		return n.Attr("type") != "" && n.Attr("type") != "normal"
	})
	for _, note := range notes {
		r.noteMark(kind, note.Attr("id"))
	}
	numbers := r.notes[kind]
	slices.SortFunc(notes, func(a, b *xmltree.Node) int { return numbers[a.Attr("id")] - numbers[b.Attr("id")] })
	for _, note := range notes {
		label := r.noteMark(kind, note.Attr("id")) + " "
		if quote := r.quotes[note.Attr("id")]; kind == "comment" && quote != "" {
			label += note.Attr("author") + `, on "` + quote + `": `
		} else if kind == "comment" {
			label += note.Attr("author") + ": "
		}
		own := r.blocks(note)
		if len(own) == 0 || own[0].isRow() {
			own = append([]line{plainLine("")}, own...)
		}
		own[0].prefix = prefix{text: label, pattern: literally(label)}
		lines = append(lines, own...)
	}
	return lines
}
