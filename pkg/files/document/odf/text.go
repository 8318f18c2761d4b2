package odf

import (
	"cmp"
	"path"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// blocks returns the lines of all that is in an element.
func (r *reader) blocks(parent *xmltree.Node) []string { return r.blocksIn(parent, 0) }

func (r *reader) blocksIn(parent *xmltree.Node, style markup.Style) (lines []string) {
	for _, n := range parent.All() {
		lines = append(lines, r.block(n, style)...)
	}
	return lines
}

// block returns the lines of an element, whose text has a style unless it says otherwise.
func (r *reader) block(n *xmltree.Node, style markup.Style) []string {
	switch n.Name {
	case "p":
		return r.paragraph(n, "", style)
	case "h":
		return r.paragraph(n, r.headingLabel(n), style)
	case "list":
		return r.list(n, nil, 0, style)
	case "table":
		return markup.Table(r.rows(n, style))
	case "frame":
		return r.frame(n, style)
	case "section":
		style = style.With(markup.Hidden, style&markup.Hidden != 0 || n.Attr("display") == "none")
	case "annotation":
		return []string{r.comment(n)}
	case "notes":
		for frame := range n.Each("frame") {
			if text := markup.InOneLine(r.blocks(frame)); text != "" && frame.Attr("class") == "notes" {
				return []string{markup.Named("notes", text)}
			}
		}
		return nil
	case "tracked-changes":
		for _, region := range n.All() {
			r.changes[region.Attr("id")] = region
		}
		return nil
	case "forms":
		for form := range n.Each("form") {
			for _, field := range form.Children {
				r.fields[field.Attr("id")] = field
			}
		}
		return nil
	case "change", "change-start", "change-end", "control":
		return []string{markup.Text(r.span(n, style)...)}
	}
	return r.blocksIn(n, style)
}

// paragraph returns the line of a paragraph or a heading after a label, and then those of its frames.
func (r *reader) paragraph(n *xmltree.Node, label string, style markup.Style) []string {
	outer := r.following
	r.following = nil
	text := markup.Text(r.inline(n, r.styles.apply(style, "paragraph", n.Attr("style-name")))...)
	switch {
	case strings.TrimSpace(text) == "":
	case n.Is("h"):
		text = markup.Heading(n.Int("outline-level", 1)) + strings.TrimLeft(label, " ") + text
	case n.Attr("style-name") == "Title", n.Inside("frame").Attr("class") == "title":
		text = markup.Heading(1) + text
	default:
		text = label + text
	}
	lines := append([]string{text}, r.following...)
	r.following = outer
	return lines
}

// inline returns the pieces in a paragraph, or in an element of one.
func (r *reader) inline(parent *xmltree.Node, style markup.Style) (pieces []markup.Piece) {
	addText := func(text string) {
		if text != "" {
			pieces = append(pieces, r.piece(markup.CollapseSpaces(text), style))
		}
	}
	addText(parent.Text)
	for _, n := range parent.Children {
		pieces = append(pieces, r.span(n, style)...)
		addText(n.Tail)
	}
	return pieces
}

func (r *reader) piece(text string, style markup.Style) markup.Piece {
	return markup.Piece{Text: text, Style: style.With(markup.Inserted, r.inserting > 0)}
}

// span returns the pieces of one element in a paragraph.
func (r *reader) span(n *xmltree.Node, style markup.Style) []markup.Piece {
	const maxSpaces = 100
	only := func(text string) []markup.Piece { return []markup.Piece{r.piece(text, style)} }
	switch change := r.changes[n.Attr("change-id")]; n.Name {
	case "span":
		return r.inline(n, r.styles.apply(style, "text", n.Attr("style-name")))
	case "a":
		if address := n.Attr("href"); !strings.HasPrefix(address, "#") {
			return markup.Link(r.inline(n, style), address)
		}
	case "s":
		return only(strings.Repeat(" ", min(max(n.Int("c", 1), 0), maxSpaces)))
	case "tab":
		return only("\t")
	case "line-break":
		return only(markup.Break)
	case "hidden-text":
		return only(markup.Text(markup.Piece{Text: cmp.Or(n.Text, n.Attr("string-value")), Style: markup.Hidden}))
	case "note":
		mark := "[" + cmp.Or(n.Attr("note-class"), "footnote") + " " + n.Child("note-citation").Content() + "]"
		r.notes = append(r.notes, mark+" "+markup.InOneLine(r.blocks(n.Child("note-body"))))
		return []markup.Piece{{Text: mark}}
	case "annotation":
		return []markup.Piece{{Text: r.comment(n)}}
	case "change-start", "change-end":
		if change.Child("insertion") != nil {
			r.inserting += map[string]int{"change-start": 1, "change-end": -1}[n.Name]
		}
	case "change":
		delete(r.changes, n.Attr("change-id")) // The deleted text may hold a mark of the same change.
		deleted := markup.InOneLine(r.blocks(change.Child("deletion")))
		if change != nil {
			r.changes[n.Attr("change-id")] = change
		}
		return []markup.Piece{{Text: deleted, Style: markup.Deleted}}
	case "control":
		field := r.fields[n.Attr("control")]
		if field.Is("checkbox") || field.Is("radio") {
			isTicked := field.Attr("current-state") == "checked" || field.Flag("current-selected")
			return only(strings.TrimSpace(markup.Box(isTicked) + " " + field.Attr("label")))
		}
		value := cmp.Or(field.Attr("current-value"), field.Attr("value"), field.Attr("label"))
		return only(markup.Named("field", value))
	case "content-control":
		if n.Flag("checkbox") {
			return only(markup.Box(n.Flag("checked")))
		}
	case "ruby-text", "binary-data":
		return nil
	}
	if n.Prefix() != "draw:" || strings.HasPrefix(n.Name, "change") {
		return r.inline(n, style)
	}
	lines := withoutBlanks(r.block(n, style))
	if len(lines) == 1 && n.Child("text-box") == nil {
		return only(lines[0])
	}
	r.following = append(r.following, lines...)
	return nil
}

func (r *reader) comment(n *xmltree.Node) string {
	return markup.Comment(n.Child("creator").Content(), markup.InOneLine(r.blocks(n)))
}

// frame returns the lines of a text box, a table, a chart, a formula or a picture. A frame may hold one of these and
// then a picture of it.
func (r *reader) frame(n *xmltree.Node, style markup.Style) []string {
	description := cmp.Or(n.Child("desc").Content(), n.Child("title").Content())
	object := path.Join(n.Child("object").Attr("href"), contentPart)
	switch {
	case n.Child("table") != nil:
		return r.block(n.Child("table"), style)
	case n.Child("text-box") != nil:
		return r.blocksIn(n.Child("text-box"), style)
	case object != contentPart && r.archive.Has(object):
		return r.object(r.archive.Part(object).Root())
	case n.Child("image") != nil && n.Child("object-ole") == nil:
		return []string{markup.Named("picture", description)}
	}
	return []string{markup.Named("embedded object", description)}
}

// object returns the lines of an embedded formula or chart. Anything else is only named.
func (r *reader) object(root *xmltree.Node) []string {
	chart := root.Child("body", "chart", "chart")
	switch {
	case root.Is("math"):
		return []string{markup.CollapseSpaces(cmp.Or(root.Find("annotation"), root).Content())}
	case chart == nil:
		return []string{markup.Named("embedded object", "")}
	}
	var titles []string
	for _, name := range []string{"title", "subtitle"} {
		for title := range chart.Below(name) {
			titles = append(titles, title.Find("p").Content())
		}
	}
	name := markup.Named(strings.TrimPrefix(chart.Attr("class"), "chart:")+" chart", strings.Join(titles, "; "))
	return append([]string{name}, markup.Table(r.rows(chart.Child("table"), 0))...)
}

// rows returns the cells of a table in a text, a slide or a chart.
func (r *reader) rows(table *xmltree.Node, style markup.Style) (rows [][]string) {
	for row := range table.Below("table-row") {
		var cells []string
		spanEnd := 0 // This is the column after those that the last cell covers.
		for _, cell := range row.All() {
			text := markup.InOneLine(r.blocksIn(cell, style))
			for range min(cell.Int("number-columns-repeated", 1), markup.MaxSpan) {
				switch {
				case cell.Is("table-cell"):
					spanEnd = len(cells) + cell.Int("number-columns-spanned", 1)
					cells = append(cells, text)
				case len(cells) < spanEnd:
					cells = append(cells, markup.MergedLeft)
				default:
					cells = append(cells, markup.MergedUp)
				}
			}
		}
		rows = append(rows, cells)
	}
	return rows
}
