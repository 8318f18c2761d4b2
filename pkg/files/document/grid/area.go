package grid

import (
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
)

// These are the last column and the last row of a sheet.
const (
	MaxColumn = 16384
	MaxRow    = 1 << 20
)

// A Place is a cell's column and row, which count from 1.
type Place struct{ Column, Row int }

// String returns the place as in "B2".
func (p Place) String() string { return wire.ColumnName(p.Column) + strconv.Itoa(p.Row) }

// ParsePlace reads a place such as "B2" or "$b$2". It also takes a column or a row alone, and leaves the other zero.
func ParsePlace(text string) (p Place, ok bool) {
	const maxLetters, letters = 3, 26
	text = strings.TrimPrefix(text, "$")
	length := 0
	for ; length < len(text) && length < maxLetters; length++ {
		letter := text[length] &^ ('a' - 'A')
		if letter < 'A' || letter > 'Z' {
			break
		}
		p.Column = p.Column*letters + int(letter-'A'+1)
	}
	if digits := strings.TrimPrefix(text[length:], "$"); digits != "" {
		row, err := strconv.ParseUint(digits, 10, 32)
		if p.Row = int(row); err != nil || row == 0 {
			return p, false
		}
	}
	return p, p != Place{} && p.Column <= MaxColumn && p.Row <= MaxRow
}

// An Area is a rectangle of cells, with both corners in it.
type Area struct{ First, Last Place }

// Everything is the area of a whole sheet.
var Everything = Area{First: Place{Column: 1, Row: 1}, Last: Place{Column: MaxColumn, Row: MaxRow}}

// ParseArea reads "B2", "B2:F40", whole columns as in "B:F", whole rows as in "2:40", or "B2:F" for all rows from 2.
func ParseArea(text string) (area Area, ok bool) {
	from, to, hasTwo := strings.Cut(text, ":")
	first, ok := ParsePlace(from)
	if !hasTwo {
		return Area{First: first, Last: first}, ok && first.Column > 0 && first.Row > 0
	}
	last, isLastOK := ParsePlace(to)
	first = Place{Column: max(first.Column, 1), Row: max(first.Row, 1)}
	if last.Column == 0 {
		last.Column = MaxColumn
	}
	if last.Row == 0 {
		last.Row = MaxRow
	}
	return Area{First: first, Last: first}.With(last), ok && isLastOK
}

// With returns the smallest area that holds a and a place.
func (a Area) With(p Place) Area {
	return Area{
		First: Place{Column: min(a.First.Column, p.Column), Row: min(a.First.Row, p.Row)},
		Last:  Place{Column: max(a.Last.Column, p.Column), Row: max(a.Last.Row, p.Row)},
	}
}

// Holds reports whether a place is in the area.
func (a Area) Holds(p Place) bool {
	return p.Column >= a.First.Column && p.Column <= a.Last.Column && p.Row >= a.First.Row && p.Row <= a.Last.Row
}

// String returns the area as in "B2:F40".
func (a Area) String() string { return a.First.String() + ":" + a.Last.String() }

// CutSheet splits a reference such as "'Q1 costs'!B2" into the sheet's name, which may be empty, and the rest.
func CutSheet(reference string) (sheet, rest string) {
	at := strings.LastIndexByte(reference, '!')
	if at < 0 {
		return "", reference
	}
	sheet = reference[:at]
	if len(sheet) > 1 && sheet[0] == '\'' {
		sheet = strings.ReplaceAll(sheet[1:len(sheet)-1], "''", "'")
	}
	return sheet, reference[at+1:]
}
