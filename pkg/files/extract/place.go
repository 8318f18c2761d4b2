package extract

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
)

// A Tracker follows the markers in a document's text, to tell on which page or in which cell a line is.
type Tracker struct {
	// marker is the last one that has been passed, without its dashes.
	marker string
}

// Pass takes in the whole lines that come next.
func (t *Tracker) Pass(lines []byte) {
	at := bytes.LastIndex(lines, []byte("\n"+wire.MarkerStart)) + 1
	if marker, isMarker := bytes.CutPrefix(lines[at:], []byte(wire.MarkerStart)); isMarker {
		marker, _, _ = bytes.Cut(marker, []byte("\n"))
		t.marker = strings.TrimSuffix(string(marker), " ---")
	}
}

// sheet returns the name of the sheet that the lines so far end in.
func (t *Tracker) sheet() (name string, inSheet bool) {
	quoted, inSheet := strings.CutPrefix(strings.TrimSuffix(t.marker, ", hidden"), "sheet ")
	name, _ = strconv.Unquote(quoted)
	return name, inSheet
}

// OwnText returns the part of the next line that is the document's, and not a page's number, a column's letter or a
// row's number. It returns nil if there is none.
func (t *Tracker) OwnText(line []byte) []byte {
	inSheet := strings.HasPrefix(t.marker, "sheet ")
	switch {
	case bytes.HasPrefix(line, []byte(wire.MarkerStart)) && !bytes.HasPrefix(line, []byte(wire.MarkerStart+"sheet ")):
		return nil
	case bytes.HasPrefix(line, []byte(wire.MarkerStart)):
		return line[len(wire.MarkerStart+"sheet ") : len(line)-len(" ---")]
	case inSheet && bytes.HasPrefix(line, []byte(wire.ColumnsStart)):
		return nil
	case inSheet && bytes.HasPrefix(line, []byte(wire.RowStart)):
		_, cells, _ := bytes.Cut(line, []byte("\t"))
		return cells
	}
	return line
}

// Place returns where an offset in the next line's OwnText is, as in "page 3" or "Costs!C12", or "" if the line's
// number says it all.
func (t *Tracker) Place(line []byte, offset int) string {
	if bytes.HasPrefix(line, []byte(wire.MarkerStart)) {
		return ""
	}
	sheet, inSheet := t.sheet()
	if rest, isRow := bytes.CutPrefix(line, []byte(wire.RowStart)); isRow && inSheet {
		row := rest[:max(bytes.IndexAny(rest, ",:"), 0)]
		column := bytes.Count(t.OwnText(line)[:offset], []byte("\t")) + 1
		return fmt.Sprintf("%s!%s%s", sheet, wire.ColumnName(column), row)
	}
	if inSheet {
		return sheet
	}
	place, _, _ := strings.Cut(t.marker, " of ")
	return place
}
