// Package xls reads the workbooks of Excel 97 to 2003. Start with WriteText.
//
// No library for this format is kept up, so it reads the few records that hold what a sheet shows.
package xls

import (
	"errors"
	"unicode/utf16"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/grid"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/numfmt"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
)

// A book is what all the sheets of a workbook have in common.
type book struct {
	names    []string
	offsets  []int
	isHidden []bool
	from1904 bool
	formats  map[int]string
	fonts    map[int]markup.Style
	looks    map[int]grid.Look
	strings  []grid.Text
}

// WriteText writes the sheets that w picks, from the file's stream named Workbook.
func WriteText(w *grid.Writer, stream []byte) error {
	if w.ShowsFormulas() {
		return errors.New("is an xls file, whose formulas show only their results; the person can save it as xlsx")
	}
	b := &book{formats: map[int]string{}, fonts: map[int]markup.Style{}, looks: map[int]grid.Look{}}
	for r := range records(stream) {
		if err := b.read(r); err != nil {
			return err
		}
	}
	w.From1904 = b.from1904
	picked, err := w.Pick(b.names)
	if err != nil {
		return err
	}
	for _, index := range picked {
		w.Begin(b.names[index], b.isHidden[index])
		if err := b.writeSheet(w, stream[min(b.offsets[index], len(stream)):]); err != nil {
			return office.Damaged(err)
		}
		w.End()
	}
	return nil
}

// read takes in one of the records that come before the sheets.
func (b *book) read(r *record) error {
	switch r.kind {
	case recordBOF:
		const excel97 = 0x0600
		if r.uint16() != excel97 {
			return errors.New("is from Excel 95 or earlier; the person can save it as xlsx")
		}
	case recordFilePass:
		return office.ErrEncrypted
	case recordDate1904:
		b.from1904 = r.uint16() == 1
	case recordFont:
		b.readFont(r)
	case recordFormat:
		id := r.uint16()
		b.formats[id] = r.text(r.uint16())
	case recordXF:
		font, format := r.uint16(), r.uint16()
		b.looks[len(b.looks)] = grid.Look{Format: numfmt.ByID(format, b.formats), Style: b.fonts[font] & markup.Struck}
	case recordBoundSheet:
		const visibility = 3
		b.offsets = append(b.offsets, r.uint32())
		b.isHidden = append(b.isHidden, r.uint16()&visibility != 0)
		b.names = append(b.names, r.text(r.uint8()))
	case recordSST:
		r.skip(8) // These are counts, which some programs get wrong.
		for len(r.data) > 0 || len(r.more) > 0 {
			b.strings = append(b.strings, b.richText(r))
		}
	}
	if r.isShort {
		return office.Damaged(errShort)
	}
	return nil
}

func (b *book) readFont(r *record) {
	const strikeOut, unusedIndex = 8, 4
	r.skip(2)
	flags := r.uint16()
	r.skip(4)
	position := r.uint16()
	if len(b.fonts) == unusedIndex {
		b.fonts[unusedIndex] = 0
	}
	b.fonts[len(b.fonts)] = markup.Style(0).
		With(markup.Struck, flags&strikeOut != 0).
		With(markup.Raised, position == 1).
		With(markup.Lowered, position == 2)
}

// richText reads a shared text, whose fonts follow its characters.
func (b *book) richText(r *record) grid.Text {
	length, flags := r.uint16(), r.uint8()
	runs, phonetics := 0, 0
	if flags&textHasRuns != 0 {
		runs = r.uint16()
	}
	if flags&textHasPhonetics != 0 {
		phonetics = r.uint32()
	}
	units := r.characters(length, flags)
	var pieces []markup.Piece
	var style markup.Style
	start := 0
	for range runs {
		end := min(max(r.uint16(), start), len(units))
		pieces = append(pieces, markup.Piece{Text: string(utf16.Decode(units[start:end])), Style: style})
		start, style = end, b.fonts[r.uint16()]
	}
	r.skip(phonetics)
	return grid.TextOf(append(pieces, markup.Piece{Text: string(utf16.Decode(units[start:])), Style: style}))
}
