package xlsx

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/grid"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// WriteText writes the sheets that w picks.
func WriteText(w *grid.Writer, main *office.Part) error {
	b := openBook(main)
	defer b.stop()
	w.From1904 = b.from1904
	picked, err := w.Pick(b.names)
	if err != nil {
		return err
	}
	for _, index := range picked {
		sheet := b.sheets[index]
		w.Begin(b.names[index], strings.Contains(strings.ToLower(sheet.Attr("state")), "hidden"))
		if part := b.Follow(sheet.Attr(":id")); part != nil {
			b.writeSheet(w, part)
		} else if sheet.Attr(":id") != "" {
			b.Archive.Fail(fmt.Errorf("it lacks the sheet %q", b.names[index]))
		}
		w.End()
	}
	return nil
}

// writeSheet writes a sheet's rows, and then what else is on it.
func (b *book) writeSheet(w *grid.Writer, part *office.Part) {
	b.addComments(w, part)
	row := 0
	shared := sharedFormulas{}
	choose := func(n *xmltree.Node) xmltree.Step {
		switch {
		case n.Parent == nil || n.Name == "sheetData":
			return xmltree.Enter
		case n.Name != "row":
			return xmltree.Take
		}
		row = n.Int("r", row+1)
		// An earlier row may spell out a formula that a wanted one shares.
		if w.IsBefore(row) && !w.ShowsFormulas() && !b.awaitsCalculation {
			return xmltree.Skip
		}
		return xmltree.Take
	}
	var cells []grid.Cell
	for n := range b.Archive.Walk(part.Name, choose) {
		if n.Name != "row" {
			noteSetting(w, part, n)
			continue
		}
		if w.IsDoneAt(row) {
			return
		}
		cells = cells[:0]
		for place, cell := range cellsOf(n, row) {
			shared.note(cell, place)
			if !w.IsBefore(row) {
				cells = append(cells, b.readCell(cell, place, shared, w.ShowsFormulas()))
			}
		}
		w.Row(row, n.Flag("hidden") || n.Attr("ht") == "0", cells)
	}
}

// noteSetting shows what an element of a sheet, other than a row, adds to its meaning.
func noteSetting(w *grid.Writer, sheet *office.Part, n *xmltree.Node) {
	for column := range n.Each("col") {
		if column.Flag("hidden") || column.Attr("width") == "0" {
			w.HideColumns(column.Int("min", 0), column.Int("max", 0))
		}
	}
	if !w.ShowsWholeSheets() {
		return
	}
	switch n.Name {
	case "mergeCells":
		var areas []string
		for merged := range n.Each("mergeCell") {
			areas = append(areas, merged.Attr("ref"))
		}
		w.NoteMerged(areas)
	case "hyperlinks":
		for link := range n.Each("hyperlink") {
			if address := sheet.Address(link.Attr(":id")); address != "" {
				w.Note(link.Attr("ref") + ": " + markup.Named("link", address))
			}
		}
	case "headerFooter":
		for _, line := range n.All() {
			if text := grid.PrintedText(line.Text); text != "" {
				w.Note(markup.Named("on each printed page", text))
			}
		}
	case "drawing":
		drawing := sheet.Follow(n.Attr(":id"))
		w.Note(drawingLines(drawing, drawing.Root())...)
	case "oleObjects":
		w.Note(markup.Named("embedded object", n.Find("oleObject").Attr("progId")))
	case "AlternateContent":
		for control := range n.Below("control") {
			if settings := sheet.Follow(control.Attr(":id")).Root(); settings.Attr("objectType") == "CheckBox" {
				box := markup.Box(settings.Attr("checked") == "Checked")
				w.Note(anchorOf(control) + box + " " + control.Attr("name"))
			}
		}
	}
}

// drawingLines returns a line for each text box, picture and chart below an element of a drawing.
func drawingLines(drawing *office.Part, parent *xmltree.Node) (lines []string) {
	for _, n := range office.Content(parent) {
		switch n.Name {
		case "sp":
			if text := drawing.TextIn(n); text != "" {
				lines = append(lines, markup.Named("text box", text))
			}
		case "pic":
			lines = append(lines, office.Picture(n.Find("cNvPr")))
		case "graphicData":
			lines = append(lines, graphicLines(drawing, n)...)
		case "twoCellAnchor", "oneCellAnchor":
			for _, line := range drawingLines(drawing, n) {
				lines = append(lines, anchorOf(n)+line)
			}
		default:
			lines = append(lines, drawingLines(drawing, n)...)
		}
	}
	return lines
}

// graphicLines names a chart with the cells that it shows. Its own copy of their values is left out, since only Excel
// brings that up to date.
func graphicLines(drawing *office.Part, data *xmltree.Node) []string {
	chart := drawing.Follow(data.Child("chart").Attr(":id"))
	if chart == nil {
		return drawing.Graphic(data)
	}
	var sources []string
	for series := range chart.Root().Below("ser") {
		sources = append(sources, cmp.Or(series.Child("val"), series.Child("yVal")).Find("f").Content())
	}
	return []string{chart.ChartTitle() + " " + strings.Join(sources, ", ")}
}

// anchorOf returns the cell at which something lies on a sheet, with a colon after it.
func anchorOf(n *xmltree.Node) string {
	from := n.Find("from")
	column, columnErr := strconv.Atoi(from.Child("col").Content())
	row, rowErr := strconv.Atoi(from.Child("row").Content())
	if columnErr != nil || rowErr != nil {
		return ""
	}
	return grid.Place{Column: column + 1, Row: row + 1}.String() + ": "
}

// addComments gives w a sheet's notes and its threads of comments.
func (b *book) addComments(w *grid.Writer, sheet *office.Part) {
	hasThread := map[grid.Place]bool{}
	if threads := sheet.First("threadedComment"); threads != nil {
		people := map[string]string{}
		for _, person := range b.First("person").Root().All() {
			people[person.Attr("id")] = person.Attr("displayName")
		}
		for comment := range threads.Root().Each("threadedComment") {
			place, _ := grid.ParsePlace(comment.Attr("ref"))
			hasThread[place] = true
			w.AddComment(place, markup.Comment(people[comment.Attr("personId")], comment.Child("text").Content()))
		}
	}
	notes := sheet.First("comments").Root()
	authors := notes.Child("authors").All()
	for note := range notes.Child("commentList").Each("comment") {
		author := ""
		if index := note.Int("authorId", -1); index >= 0 && index < len(authors) {
			author = authors[index].Text
		}
		// Excel also stores each thread as a note, for its older versions.
		if place, _ := grid.ParsePlace(note.Attr("ref")); !hasThread[place] {
			text := strings.TrimPrefix(richText(note.Child("text")).Plain, author+":")
			w.AddComment(place, markup.Comment(author, text))
		}
	}
}
