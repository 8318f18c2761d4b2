package web

import (
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
)

// table adds a table. One that only lays a page out, as most in e-mail do, is read as the blocks in it.
func (p *page) table(table *html.Node, style markup.Style) {
	if attribute(table, "role") == "presentation" {
		p.block(table, style)
		return
	}
	var rows []*html.Node
	var captions []*html.Node
	for n := range table.Descendants() {
		switch n.DataAtom {
		case atom.Table:
			p.block(table, style)
			return
		case atom.Tr:
			rows = append(rows, n)
		case atom.Caption:
			captions = append(captions, n)
		default:
		}
	}
	for _, caption := range captions {
		p.block(caption, style)
	}
	p.addLines(markup.Table(cellsOf(rows, style))...)
}

// cellsOf returns the texts of some rows' cells, each in the column in which it shows.
func cellsOf(rows []*html.Node, style markup.Style) (table [][]string) {
	const maxColumns = 4 * markup.MaxSpan
	coveredUntil := map[int]int{} // It has, by column, the first row that no cell from above covers.
	for i, row := range rows {
		var cells []string
		skipCovered := func() {
			for coveredUntil[len(cells)] > i {
				cells = append(cells, markup.MergedUp)
			}
		}
		for cell := range row.ChildNodes() {
			if cell.DataAtom != atom.Td && cell.DataAtom != atom.Th {
				continue
			}
			skipCovered()
			width := max(min(intAttribute(cell, "colspan", 1), maxColumns-len(cells)), 1)
			for column := range width {
				coveredUntil[len(cells)+column] = i + min(intAttribute(cell, "rowspan", 1), markup.MaxSpan)
			}
			cells = append(cells, markup.InOneLine(linesIn(cell, style|styleOf(row)|styleOf(cell))))
			cells = append(cells, slices.Repeat([]string{markup.MergedLeft}, width-1)...)
		}
		skipCovered()
		table = append(table, cells)
	}
	return table
}
