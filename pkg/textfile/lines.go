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

// Lines finds the lines of a text with LF endings.
type Lines struct {
	Text   string
	starts []int
}

// LinesOf indexes a text.
func LinesOf(text string) *Lines {
	l := &Lines{Text: text, starts: []int{0}}
	for line := range strings.Lines(text) {
		if strings.HasSuffix(line, "\n") {
			l.starts = append(l.starts, l.starts[len(l.starts)-1]+len(line))
		}
	}
	return l
}

// Line gives one, counted from zero, without its ending. Past the last they are empty.
func (l *Lines) Line(number int) string {
	line, _, _ := strings.Cut(l.Text[l.Offset(Position{Line: number}):], "\n")
	return line
}

// Number gives the line that an offset is in.
func (l *Lines) Number(offset int) int {
	next, _ := slices.BinarySearch(l.starts, offset+1)
	return next - 1
}

// Position gives that of an offset.
func (l *Lines) Position(offset int) Position {
	p := Position{Line: l.Number(offset)}
	for _, r := range l.Text[l.starts[p.Line]:offset] {
		p.Character += utf16.RuneLen(r)
	}
	return p
}

// Offset takes a position past the end of its line for the end.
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
