package office

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/numfmt"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// ChartTitle returns the line that names the chart in a part, with its kind and the titles of it and its axes.
func (p *Part) ChartTitle() string {
	kind := "chart"
	if plot := p.Root().Find("ser"); plot != nil {
		kind = strings.TrimSuffix(plot.Parent.Name, "Chart") + " chart"
	}
	var titles []string
	for title := range p.Root().Below("title") {
		titles = append(titles, cmp.Or(p.TextIn(title.Child("tx")), title.Find("v").Content()))
	}
	titles = slices.DeleteFunc(titles, func(title string) bool { return title == "" })
	return markup.Named(kind, strings.Join(titles, "; "))
}

// chart returns a chart's title, and its data as a table with a column for each series. Series whose categories or
// x values differ get tables of their own.
func (p *Part) chart() []string {
	lines := []string{p.ChartTitle()}
	var columns []points
	for series := range p.Root().Below("ser") {
		categories := pointsOf(cmp.Or(series.Child("cat"), series.Child("xVal")))
		if columns == nil || (len(categories) > 0 && !maps.Equal(categories, columns[0])) {
			lines = append(lines, pointsTable(columns)...)
			columns = []points{categories}
		}
		values := pointsOf(cmp.Or(series.Child("val"), series.Child("yVal")))
		values[heading] = series.Child("tx").Find("v").Content()
		columns = append(columns, values)
		if sizes := pointsOf(series.Child("bubbleSize")); len(sizes) > 0 {
			sizes[heading] = "size"
			columns = append(columns, sizes)
		}
	}
	return append(lines, pointsTable(columns)...)
}

// points are the values of a series by their index, with its name at the index heading.
type points map[int]string

const heading = -1

// pointsOf returns the values that a chart has stored in an element. The levels of a category are joined.
func pointsOf(n *xmltree.Node) points {
	found := points{}
	code := n.Find("formatCode")
	format := numfmt.Parse(code.Content())
	for point := range n.Below("pt") {
		text := point.Child("v").Content()
		if number, err := strconv.ParseFloat(text, 64); err == nil && code != nil {
			text = format.Number(number, false)
		}
		index := point.Int("idx", 0)
		found[index] = strings.TrimSpace(text + " " + found[index])
	}
	return found
}

func pointsTable(columns []points) []string {
	all := points{}
	for _, column := range columns {
		maps.Copy(all, column)
	}
	var rows [][]string
	for _, index := range slices.Sorted(maps.Keys(all)) {
		var row []string
		for _, column := range columns {
			row = append(row, column[index])
		}
		rows = append(rows, row)
	}
	return markup.Table(rows)
}
