package odf

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/grid"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/numfmt"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// containers are the elements of a spreadsheet that may hold too much to be read whole.
var containers = []string{
	"document-content", "body", "spreadsheet",
	"table-rows", "table-header-rows", "table-row-group", "table-columns", "table-header-columns", "table-column-group",
}

// A sheet is the one that is being written.
type sheet struct {
	*reader
	w *grid.Writer
	// lastRow is the number of the last row that has been met. columnStyles has the default style of each column.
	lastRow      int
	columnStyles []string
	merged       []string
	drawings     []string
}

// WriteSheets writes the sheets of a spreadsheet that w picks.
func WriteSheets(w *grid.Writer, archive *office.Archive) error {
	// All the sheets lie in one part, so their names cost a pass through all of it. That of a large file is spared
	// where no name is needed.
	const maxListed = 32 << 20
	isPicked := func(int) bool { return true }
	if !w.ShowsAllSheets() || archive.Size(contentPart) < maxListed {
		picked, err := w.Pick(sheetNames(archive))
		if err != nil {
			return cmp.Or(archive.Err(), err)
		}
		isPicked = func(index int) bool { return slices.Contains(picked, index) }
	}
	r := newReader(archive)
	var s *sheet
	index := -1
	choose := func(n *xmltree.Node) xmltree.Step {
		switch {
		case slices.Contains(containers, n.Name):
			return xmltree.Enter
		case n.Is("table"):
			if index++; isPicked(index) {
				return xmltree.Peek
			}
			return xmltree.Skip
		case n.Is("table-row") && s != nil && w.IsBefore(s.lastRow+repeats(n, "number-rows-repeated")):
			s.lastRow += repeats(n, "number-rows-repeated")
			return xmltree.Skip
		}
		return xmltree.Take
	}
	for n := range archive.Walk(contentPart, choose) {
		switch {
		case n.Is("automatic-styles"):
			r.styles.add(n)
		case n.Is("table"):
			s.end()
			s = &sheet{reader: r, w: w}
			w.Begin(n.Attr("name"), r.styles.property("table", n.Attr("style-name"), "display") == "false")
		case s != nil && !s.read(n):
			s.end()
			return nil
		}
	}
	s.end()
	return nil
}

func sheetNames(archive *office.Archive) (names []string) {
	for range archive.Walk(contentPart, func(n *xmltree.Node) xmltree.Step {
		if slices.Contains(containers, n.Name) {
			return xmltree.Enter
		}
		if n.Is("table") {
			names = append(names, n.Attr("name"))
		}
		return xmltree.Skip
	}) {
		break // Nothing is taken.
	}
	return names
}

func repeats(n *xmltree.Node, attribute string) int {
	return min(max(n.Int(attribute, 1), 1), grid.MaxRow)
}

func isHidden(n *xmltree.Node) bool { return cmp.Or(n.Attr("visibility"), "visible") != "visible" }

// read takes in a column, a row or the shapes of the sheet, and reports whether more is wanted.
func (s *sheet) read(n *xmltree.Node) (more bool) {
	switch n.Name {
	case "table-column":
		count := min(repeats(n, "number-columns-repeated"), grid.MaxColumn-len(s.columnStyles))
		if isHidden(n) {
			s.w.HideColumns(len(s.columnStyles)+1, len(s.columnStyles)+count)
		}
		s.columnStyles = append(s.columnStyles, slices.Repeat([]string{n.Attr("default-cell-style-name")}, count)...)
	case "shapes":
		for _, shape := range n.All() {
			s.addDrawing(shape)
		}
	case "table-row":
		first := s.lastRow + 1
		s.lastRow += repeats(n, "number-rows-repeated")
		cells := s.cells(n, first)
		for row := first; row <= s.lastRow && cells != nil; row++ {
			if s.w.IsDoneAt(row) {
				return false
			}
			s.w.Row(row, isHidden(n), cells)
		}
	}
	return true
}

func (s *sheet) end() {
	if s == nil {
		return
	}
	s.w.NoteMerged(s.merged)
	if s.w.ShowsWholeSheets() {
		s.w.Note(s.drawings...)
	}
	s.w.End()
}

// cells returns the cells of a row that hold something.
func (s *sheet) cells(row *xmltree.Node, number int) (cells []grid.Cell) {
	place := grid.Place{Column: 1, Row: number}
	for _, n := range row.All() {
		end := min(place.Column+repeats(n, "number-columns-repeated"), grid.MaxColumn+1)
		last := grid.Place{
			Column: place.Column + repeats(n, "number-columns-spanned") - 1,
			Row:    number + repeats(n, "number-rows-spanned") - 1,
		}
		if last != place {
			s.merged = append(s.merged, grid.Area{First: place, Last: last}.String())
		}
		if n.Children != nil || n.Attr("value-type") != "" || n.Attr("formula") != "" {
			cell := s.cell(n, place)
			for cell.Column = place.Column; cell.Column < end; cell.Column++ {
				cells = append(cells, cell)
			}
		}
		place.Column = end
	}
	return cells
}

// cell returns what a cell holds. The file has stored the text that it shows.
func (s *sheet) cell(n *xmltree.Node, place grid.Place) (cell grid.Cell) {
	style := n.Attr("style-name")
	if style == "" && place.Column <= len(s.columnStyles) {
		style = s.columnStyles[place.Column-1]
	}
	var pieces []markup.Piece
	for _, child := range n.Children {
		switch {
		case child.Is("annotation"):
			s.w.AddComment(place, s.comment(child))
		case !child.Is("p"):
			s.addDrawing(child)
		case pieces == nil:
			pieces = s.inline(child, 0)
		default:
			pieces = append(append(pieces, markup.Piece{Text: "\n"}), s.inline(child, 0)...)
		}
	}
	cell.Text = grid.TextOf(pieces)
	cell.Style = s.styles.apply(0, "table-cell", style) & markup.Struck
	shown := cmp.Or(cell.Marked, cell.Plain)
	if number, err := strconv.ParseFloat(n.Attr("value"), 64); err == nil && !isOwnWord(shown) {
		isTrue := number == 0 || (!s.styles.scales(style) && strings.ContainsAny(shown, "0123456789"))
		cell.Plain = numfmt.General(number)
		if shown != "" {
			cell.Marked = numfmt.Faithful(shown, number, isTrue)
		}
	} else if date := n.Attr("date-value"); date != "" {
		cell.Plain, cell.Marked = strings.Replace(date, "T", " ", 1), shown
	}
	if formula := n.Attr("formula"); formula != "" {
		cell.Formula = asTyped(formula)
		cell.LacksResult = n.Children == nil && n.Attr("value-type") == ""
	}
	return cell
}

// isOwnWord reports whether a cell shows an error or a boolean, though the file may store a number for it.
func isOwnWord(shown string) bool {
	return strings.HasPrefix(shown, "#") || shown == "TRUE" || shown == "FALSE"
}

// addDrawing notes what lies on top of the cells.
func (s *sheet) addDrawing(n *xmltree.Node) {
	lines := withoutBlanks(s.block(n, 0))
	if len(lines) > 0 && (!n.Is("frame") || n.Child("text-box") != nil) {
		lines = []string{markup.Named("text box", markup.InOneLine(lines))}
	}
	s.drawings = append(s.drawings, lines...)
}

// storedPart matches a quoted text in a stored formula, or a reference such as [.A1:.B2].
var storedPart = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]`)

// asTyped returns a stored formula, such as "of:=SUM([.A1:.B2])", as LibreOffice shows it and without its "=".
func asTyped(stored string) string {
	_, formula, _ := strings.Cut(stored, "=")
	return storedPart.ReplaceAllStringFunc(formula, func(part string) string {
		if part[0] == '"' {
			return part
		}
		return strings.ReplaceAll(strings.TrimPrefix(part[1:len(part)-1], "."), ":.", ":")
	})
}
