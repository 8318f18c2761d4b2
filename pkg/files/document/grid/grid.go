// Package grid shows the sheets of a workbook, whatever its format. Start with NewWriter.
//
// Each row that has a value is a line with its number and then its cells, with tabs between. A line with the letters of
// the columns comes before the first row, and again before a wider one.
package grid

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
)

// A Writer writes the part of a workbook that a request picks, one sheet after another.
type Writer struct {
	// From1904 says that the workbook counts its dates from that year.
	From1904 bool

	out  *markup.Output
	part wire.Part
	area Area

	// These describe the current sheet. width is the last column whose letter has been written.
	width         int
	hiddenColumns map[int]bool
	comments      map[Place]string
	line          []byte
}

// NewWriter returns a Writer, or an error if the part's range is none.
func NewWriter(out *markup.Output, part wire.Part) (*Writer, error) {
	w := &Writer{out: out, part: part, area: Everything}
	if part.Range == "" {
		return w, nil
	}
	sheet, cells := CutSheet(strings.TrimSpace(part.Range))
	w.part.Sheet = cmp.Or(sheet, part.Sheet)
	var ok bool
	if w.area, ok = ParseArea(strings.NewReplacer(" ", "", "-", ":", "..", ":").Replace(cells)); !ok {
		return nil, fmt.Errorf("has no range %.40q; write one as B2:F40, B:F or 2:40", part.Range)
	}
	return w, nil
}

// Pick writes the names of the sheets if there are several, and returns the indexes of those to show. A range with no
// sheet is one of the first.
func (w *Writer) Pick(names []string) (indexes []int, err error) {
	if len(names) > 1 {
		w.out.Marker("sheets %q", names)
	}
	if w.ShowsAllSheets() {
		for i := range names {
			indexes = append(indexes, i)
		}
		return indexes, nil
	}
	index, err := FindSheet(names, w.part.Sheet)
	return []int{index}, err
}

// ShowsAllSheets reports whether the request has picked no sheet.
func (w *Writer) ShowsAllSheets() bool { return w.part.Sheet == "" && w.part.Range == "" }

// ShowsWholeSheets reports whether the request has picked no range, so that what lies on top of the cells is wanted.
func (w *Writer) ShowsWholeSheets() bool { return w.part.Range == "" }

// ShowsFormulas reports whether the request asks for formulas.
func (w *Writer) ShowsFormulas() bool { return w.part.Cells == wire.Formulas }

// FindSheet returns the index of the sheet that choice names, in any letter case or else by its number from 1. An empty
// choice is the first sheet.
func FindSheet(names []string, choice string) (int, error) {
	isChosen := func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(choice)) }
	if i := slices.IndexFunc(names, isChosen); i >= 0 {
		return i, nil
	}
	if number, err := strconv.Atoi(cmp.Or(choice, "1")); err == nil && number >= 1 && number <= len(names) {
		return number - 1, nil
	}
	return 0, fmt.Errorf("has no sheet %.80q; it has %.2000q", choice, names)
}

// Begin starts a sheet. The caller must call End after its rows.
func (w *Writer) Begin(name string, isHidden bool) {
	w.out.Marker("sheet %q%s", name, hiddenNote(isHidden))
	w.width, w.hiddenColumns, w.comments = 0, map[int]bool{}, map[Place]string{}
}

func hiddenNote(isHidden bool) string {
	if isHidden {
		return ", hidden"
	}
	return ""
}

// HideColumns notes that some columns of the sheet are hidden.
func (w *Writer) HideColumns(first, last int) {
	for column := max(first, 1); column <= min(last, MaxColumn); column++ {
		w.hiddenColumns[column] = true
	}
}

// AddComment gives a cell a comment. It is shown in the cell, or after the rows if the cell's own has none.
func (w *Writer) AddComment(p Place, comment string) {
	if w.area.Holds(p) {
		w.comments[p] += " " + comment
	}
}

// IsBefore reports whether a row comes before those that are wanted.
func (w *Writer) IsBefore(row int) bool { return row < w.area.First.Row }

// IsDoneAt reports whether neither this row nor any later one is wanted.
func (w *Writer) IsDoneAt(row int) bool { return row > w.area.Last.Row || w.out.IsFull() }

// Row writes a row, unless its wanted cells are empty. The cells must be in the order of their columns.
func (w *Writer) Row(row int, isHidden bool, cells []Cell) {
	line := strconv.AppendInt(append(w.line[:0], wire.RowStart...), int64(row), 10)
	line = append(append(line, hiddenNote(isHidden)...), ':')
	column := w.area.First.Column - 1
	for i := range cells {
		place := Place{Column: cells[i].Column, Row: row}
		if !w.area.Holds(place) {
			continue
		}
		text := cells[i].Show(w.part.Cells, w.From1904)
		if comment, has := w.comments[place]; has {
			text += comment
			delete(w.comments, place)
		}
		if text == "" {
			continue
		}
		for column = min(column, place.Column-1); column < place.Column; column++ {
			line = append(line, '\t')
		}
		line = append(line, inOneCell(text)...)
	}
	w.line = line
	if column >= w.area.First.Column {
		w.nameColumnsTo(column)
		w.out.Line(string(line))
	}
}

var cellEscaper = strings.NewReplacer("\t", " ", "\r\n", `\n`, "\n", `\n`, "\r", `\n`)

// inOneCell keeps a cell's text on one line and in one column.
func inOneCell(text string) string {
	if !strings.ContainsAny(text, "\t\r\n") {
		return text
	}
	return cellEscaper.Replace(text)
}

// nameColumnsTo writes the letters of the columns, unless it has written them this far already.
func (w *Writer) nameColumnsTo(last int) {
	if last <= w.width {
		return
	}
	w.width = last
	var names []string
	for column := w.area.First.Column; column <= last; column++ {
		names = append(names, wire.ColumnName(column)+hiddenNote(w.hiddenColumns[column]))
	}
	w.out.Line(wire.ColumnsStart + strings.Join(names, "\t"))
}

// Note writes lines about the sheet, such as those of a text box.
func (w *Writer) Note(lines ...string) { w.out.Line(lines...) }

// NoteMerged names the sheet's merged cells.
func (w *Writer) NoteMerged(areas []string) {
	if len(areas) > 0 && w.ShowsWholeSheets() {
		w.Note(markup.Named("merged", strings.Join(areas, ", ")))
	}
}

// End ends a sheet.
func (w *Writer) End() {
	inOrder := func(a, b Place) int { return cmp.Or(a.Row-b.Row, a.Column-b.Column) }
	for _, place := range slices.SortedFunc(maps.Keys(w.comments), inOrder) {
		w.Note(place.String() + ":" + w.comments[place])
	}
	if w.width == 0 {
		w.Note("[no cell here has a value]")
	}
}
