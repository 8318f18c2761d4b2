package pdf

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
)

// layOut returns the text of some lines. Where wide gaps part several lines that lie together, it gives them as a
// table, in which an empty cell keeps its column.
func layOut(lines []*line) (texts []string) {
	for len(lines) > 0 {
		rows := tableAt(lines)
		if rows > 0 {
			texts = append(texts, tableOf(lines[:rows])...)
		} else {
			var phrases []string
			for _, p := range lines[0].phrases {
				phrases = append(phrases, markup.Text(p.pieces...))
			}
			texts = append(texts, strings.Join(phrases, "  "))
		}
		lines = lines[max(rows, 1):]
	}
	return texts
}

// tableAt returns how many lines at the start of some are a table, or zero. A line with one phrase belongs to it if
// that lies within the width of one cell.
func tableAt(lines []*line) (rows int) {
	const maxRowDistance = 3.5 // In multiples of a font's size.
	if len(lines[0].phrases) < 2 {
		return 0
	}
	parted, above := 1, lines[0]
	for i := 1; i < len(lines); i++ {
		l := lines[i]
		if l.angle != above.angle || math.Abs(lines[i-1].baseline-l.baseline) > maxRowDistance*l.size {
			break
		}
		if len(l.phrases) > 1 {
			rows, parted, above = i+1, parted+1, l
			continue
		}
		own := l.phrases[0]
		first := slices.IndexFunc(above.phrases, own.overlaps)
		if first >= 0 && slices.ContainsFunc(above.phrases[first+1:], own.overlaps) {
			break
		}
		if l.phrases[0].left > above.phrases[0].right { // It cannot be a heading or a paragraph after the table.
			rows = i + 1
		}
	}
	if parted < 2 {
		return 0
	}
	return rows
}

func (p phrase) overlaps(other phrase) bool { return p.left < other.right && other.left < p.right }

// tableOf returns the rows of a table.
func tableOf(lines []*line) (texts []string) {
	columns := columnsOf(lines)
	for at := splitColumn(lines, columns); at >= 0; at = splitColumn(lines, columns) {
		columns[at].right = columns[at+1].right
		columns = slices.Delete(columns, at+1, at+2)
	}
	for _, l := range lines {
		row := make([]string, len(columns))
		for _, p := range l.phrases {
			column := max(slices.IndexFunc(columns, p.overlaps), 0)
			row[column] = strings.TrimSpace(row[column] + " " + markup.Text(p.pieces...))
		}
		texts = append(texts, markup.Row(row))
	}
	return texts
}

// columnsOf returns the spans that a table's phrases fill, from the left. Narrow phrases go first, so that a heading
// over several columns does not join them.
func columnsOf(lines []*line) (columns []phrase) {
	var phrases []phrase
	for _, l := range lines {
		phrases = append(phrases, l.phrases...)
	}
	slices.SortStableFunc(phrases, func(a, b phrase) int { return cmp.Compare(a.right-a.left, b.right-b.left) })
	for _, p := range phrases {
		switch at := slices.IndexFunc(columns, p.overlaps); {
		case at < 0:
			columns = append(columns, phrase{left: p.left, right: p.right})
		case !slices.ContainsFunc(columns[at+1:], p.overlaps):
			columns[at].left, columns[at].right = min(columns[at].left, p.left), max(columns[at].right, p.right)
		}
	}
	slices.SortFunc(columns, func(a, b phrase) int { return cmp.Compare(a.left, b.left) })
	return columns
}

// splitColumn returns the index of the first of two spans that are one column, or -1. A centred heading, say, need not
// lie over short values. Two spans are one column if no row fills both, and a value reaches across them or one has only
// the heading that the other lacks. The nearest two come first.
func splitColumn(lines []*line, columns []phrase) (first int) {
	const maxColumns = 100
	first, leastGap := -1, math.Inf(1)
	for i := 0; i+1 < len(columns) && len(columns) <= maxColumns; i++ {
		left, right := columns[i], columns[i+1]
		var inLeft, inRight []int
		isBridged, isShared := false, false
		for row, l := range lines {
			a, b := slices.IndexFunc(l.phrases, left.overlaps), slices.IndexFunc(l.phrases, right.overlaps)
			isBridged = isBridged || (a >= 0 && a == b && row > 0)
			isShared = isShared || (a >= 0 && b >= 0 && a != b)
			if a >= 0 {
				inLeft = append(inLeft, row)
			}
			if b >= 0 {
				inRight = append(inRight, row)
			}
		}
		gap := right.left - left.right
		if isBridged {
			gap = 0
		}
		isHeadingApart := slices.Equal(inLeft, []int{0}) || slices.Equal(inRight, []int{0})
		if !isShared && (isBridged || isHeadingApart) && gap < leastGap {
			first, leastGap = i, gap
		}
	}
	return first
}
