package textfile

import (
	"slices"
	"strings"
	"unicode/utf16"
)

// A Position counts lines and UTF-16 units from zero, as language servers do.
type Position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

// Lines converts between byte offsets and positions in a text with LF endings.
type Lines struct {
	Text   string
	starts []int // The offset at which each line starts.
}

// LinesOf indexes the lines of a text, whose endings must be LF.
func LinesOf(text string) *Lines {
	l := &Lines{Text: text, starts: []int{0}}
	for line := range strings.Lines(text) {
		if strings.HasSuffix(line, "\n") {
			l.starts = append(l.starts, l.starts[len(l.starts)-1]+len(line))
		}
	}
	return l
}

// Line returns the line with this number, counted from zero, without its ending. A line past the last is empty.
func (l *Lines) Line(number int) string {
	line, _, _ := strings.Cut(l.Text[l.Offset(Position{Line: number}):], "\n")
	return line
}

// Number returns the number, counted from zero, of the line that holds a byte offset.
func (l *Lines) Number(offset int) int {
	next, _ := slices.BinarySearch(l.starts, offset+1)
	return next - 1
}

// Position returns the position of a byte offset, which must lie within the text or at its end.
func (l *Lines) Position(offset int) Position {
	p := Position{Line: l.Number(offset)}
	for _, r := range l.Text[l.starts[p.Line]:offset] {
		p.Character += utf16.RuneLen(r)
	}
	return p
}

// Offset returns the byte offset of a position. One past the end of its line, or of the text, stands for that end.
func (l *Lines) Offset(p Position) int {
	if p.Line < 0 || p.Line >= len(l.starts) {
		return len(l.Text)
	}
	for i, r := range l.Text[l.starts[p.Line]:] {
		if p.Character <= 0 || r == '\n' {
			return l.starts[p.Line] + i
		}
		p.Character -= utf16.RuneLen(r)
	}
	return len(l.Text)
}
