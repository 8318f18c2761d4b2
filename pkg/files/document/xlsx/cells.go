package xlsx

import (
	"cmp"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/grid"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/numfmt"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// cellsOf returns the cells of a row with their places. A cell that names no place follows the one before it.
func cellsOf(row *xmltree.Node, number int) iter.Seq2[grid.Place, *xmltree.Node] {
	return func(yield func(grid.Place, *xmltree.Node) bool) {
		place := grid.Place{Row: number}
		for cell := range row.Each("c") {
			named, _ := grid.ParsePlace(cell.Attr("r"))
			place.Column = cmp.Or(named.Column, place.Column+1)
			if !yield(place, cell) {
				return
			}
		}
	}
}

// sharedFormulas has a sheet's formulas that several cells share, by their ids. Only the first cell spells one out.
type sharedFormulas map[string]placedFormula

type placedFormula struct {
	text  string
	place grid.Place
}

// note records the formula of a cell if others share it.
func (s sharedFormulas) note(cell *xmltree.Node, place grid.Place) {
	if formula := cell.Child("f"); formula.Content() != "" && formula.Attr("t") == "shared" {
		s[formula.Attr("si")] = placedFormula{text: formula.Text, place: place}
	}
}

// formulaOf returns a cell's formula, or "" if it has none.
func (s sharedFormulas) formulaOf(cell *xmltree.Node, place grid.Place) string {
	formula := cell.Child("f")
	if formula.Content() != "" || formula.Attr("t") != "shared" {
		return formula.Content()
	}
	first := s[formula.Attr("si")]
	return shift(first.text, place.Column-first.place.Column, place.Row-first.place.Row)
}

// readCell returns what a cell holds. Working out a shared formula takes time, so it is left out unless it is wanted or
// the cell has nothing else to show.
func (b *book) readCell(n *xmltree.Node, place grid.Place, shared sharedFormulas, wantsFormula bool) grid.Cell {
	cell := grid.Cell{Column: place.Column, Look: b.look(n.Int("s", 0))}
	kind, value := n.Attr("t"), n.Child("v").Content()
	if n.Child("f") != nil {
		isMissing := value == "" && (kind != "str" || n.Child("v") == nil) && kind != "inlineStr"
		// A program that calculates nothing may store zero for every result.
		cell.LacksResult = isMissing || (b.awaitsCalculation && value == "0" && kind != "s" && kind != "b")
		if wantsFormula || cell.LacksResult {
			cell.Formula = withoutPrefixes(shared.formulaOf(n, place))
		}
	}
	switch {
	case kind == "inlineStr":
		cell.Text = richText(n.Child("is"))
	case value == "":
	case kind == "s":
		index, err := strconv.ParseUint(strings.TrimSpace(value), 10, 31)
		var ok bool
		if cell.Text, ok = b.sharedString(int(index)); !ok || err != nil {
			b.Archive.Fail(fmt.Errorf("the text of cell %s is missing", place))
		}
	case kind == "b" && value == "0":
		cell.Plain = "FALSE"
	case kind == "b":
		cell.Plain = "TRUE"
	case kind == "d":
		cell.Plain = value
		cell.Number, cell.IsNumber = numfmt.Days(value, b.from1904)
	case kind == "" || kind == "n":
		number, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		cell.Plain, cell.Number, cell.IsNumber = value, number, err == nil
	default:
		cell.Plain = unescape(value)
	}
	return cell
}
