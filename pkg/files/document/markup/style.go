package markup

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// A Style is a set of the formats that change a text's meaning.
type Style uint8

// The styles are in the order in which their marks nest, outermost first.
const (
	Inserted Style = 1 << iota
	Deleted
	Hidden
	Struck
	Highlighted
	Raised
	Lowered
)

// marks has what goes before and after the text of each style.
var marks = map[Style][2]string{
	Inserted:    {"{++", "++}"},
	Deleted:     {"{--", "--}"},
	Hidden:      {"[hidden: ", "]"},
	Struck:      {"~~", "~~"},
	Highlighted: {"==", "=="},
	Raised:      {"^(", ")"},
	Lowered:     {"_(", ")"},
}

// With returns s with another style turned on or off.
func (s Style) With(other Style, isOn bool) Style {
	if isOn {
		return s | other
	}
	return s &^ other
}

// A Piece is a stretch of text in one style.
type Piece struct {
	Text  string
	Style Style
	// Source is the element that holds Text, where an edit may need it.
	Source *xmltree.Node
	// IsMark says that Mark has added the piece.
	IsMark bool
}

// Text returns the pieces as one text, with the marks for their styles.
func Text(pieces ...Piece) string { return Join(Mark(pieces)) }

// Join returns the pieces as one text, and adds no marks.
func Join(pieces []Piece) string {
	if len(pieces) == 1 {
		return pieces[0].Text
	}
	var text strings.Builder
	for _, piece := range pieces {
		text.WriteString(piece.Text)
	}
	return text.String()
}

// Mark returns the pieces with marks around those that have a style, as in "10^6" and "~~$40~~ $35".
func Mark(pieces []Piece) []Piece {
	if !slices.ContainsFunc(pieces, func(p Piece) bool { return p.Style != 0 }) {
		return pieces
	}
	return markFrom(Inserted, pieces)
}

// markFrom marks one style, and those that nest inside it.
func markFrom(style Style, pieces []Piece) (marked []Piece) {
	if style > Lowered {
		return pieces
	}
	for len(pieces) > 0 {
		has := pieces[0].Style&style != 0
		end := 1
		for end < len(pieces) && (pieces[end].Text == "" || (pieces[end].Style&style != 0) == has) {
			end++
		}
		group := markFrom(style<<1, pieces[:end])
		pieces = pieces[end:]
		if !has {
			marked = append(marked, group...)
			continue
		}
		before, after := marksFor(style, Join(group), pieces)
		marked = append(marked, Piece{Text: before, IsMark: true})
		marked = append(marked, group...)
		marked = append(marked, Piece{Text: after, IsMark: true})
	}
	return marked
}

// marksFor returns what goes around a text of a style, which the pieces in rest follow.
func marksFor(style Style, text string, rest []Piece) (before, after string) {
	before, after = marks[style][0], marks[style][1]
	isScript := style == Raised || style == Lowered
	switch {
	case text == "", style > Deleted && strings.TrimSpace(text) == "":
		return "", ""
	case style == Raised && slices.Contains([]string{"st", "nd", "rd", "th", "®", "™", "°", "*"}, text):
		return "", "" // These mean the same on the line.
	case isScript && !strings.ContainsFunc(text, isNotInWord) && !startsInWord(rest):
		return strings.TrimSuffix(before, "("), ""
	}
	return before, after
}

func isNotInWord(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// startsInWord reports whether the pieces start with a letter or a digit.
func startsInWord(pieces []Piece) bool {
	if len(pieces) == 0 {
		return false
	}
	first, _ := utf8.DecodeRuneInString(pieces[0].Text)
	return !isNotInWord(first)
}

// ChangesBy returns the line that explains the marks of tracked changes, and names their authors.
func ChangesBy(authors []string) string {
	return "{++Added++} and {--deleted--} by " + strings.Join(authors, ", ")
}
