package office

import (
	"cmp"
	"path"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// Content returns an element's children. Where Office has stored one thing in two ways, it returns the newer.
func Content(n *xmltree.Node) []*xmltree.Node {
	if !n.Is("AlternateContent") {
		return n.All()
	}
	return cmp.Or(n.Child("Choice"), n.Child("Fallback")).All()
}

// Paragraph returns the text of a paragraph in one of the part's shapes, tables or charts.
func (p *Part) Paragraph(paragraph *xmltree.Node) string {
	text := strings.ReplaceAll(markup.Text(p.pieces(paragraph)...), "\n", markup.Break)
	if strings.TrimSpace(strings.ReplaceAll(text, markup.Break, "")) == "" {
		return ""
	}
	return text
}

func (p *Part) pieces(parent *xmltree.Node) (pieces []markup.Piece) {
	for _, n := range Content(parent) {
		switch n.Name {
		case "r", "fld":
			properties := n.Child("rPr")
			text := markup.InFont(n.Child("t").Content(), properties.Child("latin").Attr("typeface"))
			run := []markup.Piece{{Text: text, Style: runStyle(properties)}}
			pieces = append(pieces, markup.Link(run, p.Address(properties.Child("hlinkClick").Attr(":id")))...)
		case "br":
			pieces = append(pieces, markup.Piece{Text: markup.Break})
		case "m":
			pieces = append(pieces, markup.Piece{Text: Math(n)})
		case "AlternateContent":
			pieces = append(pieces, p.pieces(n)...)
		}
	}
	return pieces
}

func runStyle(properties *xmltree.Node) markup.Style {
	strike := properties.Attr("strike")
	baseline := strings.TrimSuffix(properties.Attr("baseline"), "%")
	return markup.Style(0).
		With(markup.Struck, strike != "" && strike != "noStrike").
		With(markup.Highlighted, properties.Child("highlight") != nil).
		With(markup.Lowered, strings.HasPrefix(baseline, "-")).
		With(markup.Raised, baseline != "" && baseline != "0" && baseline[0] != '-')
}

// TextIn returns all the paragraphs below an element as one line.
func (p *Part) TextIn(n *xmltree.Node) string {
	var lines []string
	for paragraph := range n.Below("p") {
		lines = append(lines, p.Paragraph(paragraph))
	}
	return markup.InOneLine(lines)
}

// Picture names a picture by the element with its description, which is a docPr or a cNvPr.
func Picture(properties *xmltree.Node) string {
	return markup.Named("picture", cmp.Or(properties.Attr("descr"), properties.Attr("title")))
}

// Graphic returns the lines for the graphicData element of a table, a chart, a diagram or an embedded object.
func (p *Part) Graphic(data *xmltree.Node) []string {
	switch {
	case data.Child("tbl") != nil:
		return p.table(data.Child("tbl"))
	case data.Child("chart") != nil:
		return p.Follow(data.Child("chart").Attr(":id")).chart()
	case data.Child("relIds") != nil:
		return p.Follow(data.Child("relIds").Attr(":dm")).diagram()
	case data.Find("oleObj") != nil:
		return []string{markup.Named("embedded object", data.Find("oleObj").Attr("progId"))}
	}
	return []string{markup.Named("drawing", path.Base(data.Attr("uri")))}
}

func (p *Part) table(table *xmltree.Node) []string {
	var rows [][]string
	for row := range table.Each("tr") {
		var cells []string
		for cell := range row.Each("tc") {
			switch {
			case cell.Flag("hMerge"):
				cells = append(cells, markup.MergedLeft)
			case cell.Flag("vMerge"):
				cells = append(cells, markup.MergedUp)
			default:
				cells = append(cells, p.TextIn(cell))
			}
		}
		rows = append(rows, cells)
	}
	return markup.Table(rows)
}

// diagram returns the texts of a SmartArt diagram as a list, each indented under the one that it belongs to.
func (p *Part) diagram() []string {
	parents := map[string]string{}
	for connection := range p.Root().Child("cxnLst").Each("cxn") {
		if kind := connection.Attr("type"); kind == "" || kind == "parOf" {
			parents[connection.Attr("destId")] = connection.Attr("srcId")
		}
	}
	lines := []string{markup.Named("diagram", "")}
	for point := range p.Root().Child("ptLst").Each("pt") {
		const maxLevel = 9
		level := -1
		for id := parents[point.Attr("modelId")]; id != "" && level < maxLevel; id = parents[id] {
			level++
		}
		if text := p.TextIn(point.Child("t")); text != "" {
			lines = append(lines, markup.Indent(level)+"- "+text)
		}
	}
	return lines
}
