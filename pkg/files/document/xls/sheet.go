package xls

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/grid"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
)

// errorValues has the text of each error that a cell can hold.
var errorValues = map[int]string{
	0x00: "#NULL!", 0x07: "#DIV/0!", 0x0F: "#VALUE!", 0x17: "#REF!", 0x1D: "#NAME?", 0x24: "#NUM!", 0x2A: "#N/A",
}

// These are the kinds of object on a sheet that are named.
const (
	objectChart   = 0x05
	objectPicture = 0x08
	objectNote    = 0x19
)

// A sheet collects the records of one sheet, since comments come after the cells that they belong to.
type sheet struct {
	*book
	w          *grid.Writer
	rows       map[int][]grid.Cell
	hiddenRows map[int]bool
	merged     []string
	notes      []string
	// last is the cell that was added last, which a String record completes.
	last *grid.Cell
	// objectKind and objectID are those of the last object, whose text may follow. noteTexts is by an object's id.
	objectKind, objectID int
	noteTexts            map[int]string
}

// writeSheet writes the sheet whose records start some data.
func (b *book) writeSheet(w *grid.Writer, data []byte) error {
	s := &sheet{
		book: b, w: w, last: &grid.Cell{},
		rows: map[int][]grid.Cell{}, hiddenRows: map[int]bool{}, noteTexts: map[int]string{},
	}
	for r := range records(data) {
		s.readCells(r)
		s.readOther(r)
		if r.isShort {
			return errShort
		}
	}
	for _, row := range slices.Sorted(maps.Keys(s.rows)) {
		if w.IsDoneAt(row) {
			return nil
		}
		slices.SortStableFunc(s.rows[row], func(a, b grid.Cell) int { return a.Column - b.Column })
		w.Row(row, s.hiddenRows[row], s.rows[row])
	}
	w.NoteMerged(s.merged)
	if w.ShowsWholeSheets() {
		w.Note(s.notes...)
	}
	return nil
}

func readPlace(r *record) grid.Place {
	row := r.uint16()
	return grid.Place{Row: row + 1, Column: r.uint16() + 1}
}

// add reads the style of the cell at a place, and returns the cell to be filled in.
func (s *sheet) add(place grid.Place, r *record) *grid.Cell {
	s.rows[place.Row] = append(s.rows[place.Row], grid.Cell{Column: place.Column, Look: s.looks[r.uint16()]})
	s.last = &s.rows[place.Row][len(s.rows[place.Row])-1]
	return s.last
}

// readCells takes in a record if it holds values.
func (s *sheet) readCells(r *record) {
	switch r.kind {
	case recordNumber:
		cell := s.add(readPlace(r), r)
		cell.Number, cell.IsNumber = r.float64(), true
	case recordRK, recordMulRk:
		const styleAndNumber = 6
		for place := readPlace(r); len(r.data) >= styleAndNumber; place.Column++ {
			cell := s.add(place, r)
			cell.Number, cell.IsNumber = r.rk(), true
		}
	case recordLabelSst:
		cell := s.add(readPlace(r), r)
		if index := r.uint32(); index < len(s.strings) {
			cell.Text = s.strings[index]
		} else {
			r.isShort = true
		}
	case recordLabel, recordRString:
		cell := s.add(readPlace(r), r)
		cell.Plain = r.text(r.uint16())
	case recordBoolErr:
		cell := s.add(readPlace(r), r)
		value := r.uint8()
		cell.Plain = booleanOrError(value, r.uint8() == 1)
	case recordFormula:
		cell := s.add(readPlace(r), r)
		readResult(cell, r.bytes(8))
	case recordString:
		s.last.Plain = r.text(r.uint16())
	}
}

// readResult gives a cell its formula's stored result. A text follows in a record of its own.
func readResult(cell *grid.Cell, result []byte) {
	const boolean, errorValue = 1, 2
	switch {
	case result[6] != 0xFF || result[7] != 0xFF:
		cell.Number, cell.IsNumber = (&record{data: result}).float64(), true
	case result[0] == boolean || result[0] == errorValue:
		cell.Plain = booleanOrError(int(result[2]), result[0] == errorValue)
	}
}

func booleanOrError(value int, isError bool) string {
	switch {
	case isError:
		return cmp.Or(errorValues[value], "#ERROR")
	case value == 0:
		return "FALSE"
	}
	return "TRUE"
}

// readOther takes in a record if it hides or merges cells, or puts something on top of them.
func (s *sheet) readOther(r *record) {
	switch r.kind {
	case recordRow:
		const hasNoHeight = 0x20
		row := r.uint16() + 1
		r.skip(10)
		s.hiddenRows[row] = r.uint16()&hasNoHeight != 0
	case recordColInfo:
		first, last := r.uint16()+1, r.uint16()+1
		if r.skip(4); r.uint16()&1 != 0 {
			s.w.HideColumns(first, last)
		}
	case recordMergeCells:
		for range min(r.uint16(), len(r.data)) {
			var area grid.Area
			area.First.Row, area.Last.Row = r.uint16()+1, r.uint16()+1
			area.First.Column, area.Last.Column = r.uint16()+1, r.uint16()+1
			s.merged = append(s.merged, area.String())
		}
	case recordHeader, recordFooter:
		if len(r.data) == 0 {
			return
		}
		if text := grid.PrintedText(r.text(r.uint16())); text != "" {
			s.notes = append(s.notes, markup.Named("on each printed page", text))
		}
	case recordObj:
		r.skip(4)
		s.objectKind, s.objectID = r.uint16(), r.uint16()
		if name := map[int]string{objectChart: "chart", objectPicture: "picture"}[s.objectKind]; name != "" {
			s.notes = append(s.notes, markup.Named(name, ""))
		}
	case recordTxO:
		s.readObjectText(r)
	case recordNote:
		place := readPlace(r)
		r.skip(2)
		text := s.noteTexts[r.uint16()]
		author := r.text(r.uint16())
		s.w.AddComment(place, markup.Comment(author, strings.TrimPrefix(text, author+":")))
	}
}

// readObjectText reads the text of a note or a text box, whose characters are in the records that continue this one.
func (s *sheet) readObjectText(r *record) {
	r.skip(10)
	length := r.uint16()
	r.data = nil
	text := r.text(length)
	if s.objectKind == objectNote {
		s.noteTexts[s.objectID] = text
	} else if text != "" {
		s.notes = append(s.notes, markup.Named("text box", text))
	}
}
