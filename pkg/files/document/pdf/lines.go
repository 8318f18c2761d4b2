package pdf

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
)

// These distances are in multiples of a font's size.
const (
	// spaceGap is the least that parts two words, and cellGap the least that parts two cells.
	spaceGap, cellGap = 0.15, 1.0
	// A word is on a line if its baseline is within lineReach, and raised or lowered if it is off by scriptShift.
	lineReach, scriptShift = 0.6, 0.1
)

// A phrase is the words of a line that no wide gap parts.
type phrase struct {
	pieces      []markup.Piece
	left, right float64
}

// A line is the phrases on one baseline.
type line struct {
	phrases               []phrase
	baseline, size, angle float64
}

func (l *line) last() *phrase { return &l.phrases[len(l.phrases)-1] }

// holds reports whether a word is at the line's height.
func (l *line) holds(w word) bool {
	return math.Abs(w.angle-l.angle) < 0.1 && math.Abs(w.baseline-l.baseline) < lineReach*max(l.size, w.size)
}

// linesOf puts words on lines.
func linesOf(words []word) (lines []*line) {
	var current *line
	for i, w := range words {
		switch {
		case i > 0 && words[i-1].isBroken:
			current.mend(w)
		case current != nil && current.holds(w):
			current.add(w)
		default:
			if current = earlierLineFor(lines, w); current == nil {
				current = &line{baseline: w.baseline, size: w.size, angle: w.angle}
				lines = append(lines, current)
			}
			current.add(w)
		}
	}
	return lines
}

// earlierLineFor returns one of the last few lines, if a word goes on where that ends. A table's row is drawn cell by
// cell, so its next cell starts above the last line of the one before.
func earlierLineFor(lines []*line, w word) *line {
	const maxLinesInCell = 8
	for _, l := range lines[max(len(lines)-maxLinesInCell, 0):] {
		if l.holds(w) && w.left >= l.last().right {
			return l
		}
	}
	return nil
}

// mend adds the rest of a word that a hyphen has broken. The hyphen stays if the rest starts with a capital or a digit.
func (l *line) mend(rest word) {
	if first, _ := utf8.DecodeRuneInString(rest.text); !unicode.IsLower(first) {
		rest.text = "-" + rest.text
	}
	l.last().pieces = append(l.last().pieces, markup.Piece{Text: rest.text, Style: rest.style})
}

// listMark matches a bullet or the number of an item, which a wide gap may part from the item's text.
var listMark = regexp.MustCompile(`^([•◦▪▫■□●○‣∙·*–—-]|\(?(\d{1,3}(\.\d+)*|[a-zA-Z]|[ivx]+)[.)])$`)

// add puts a word at the line's end.
func (l *line) add(w word) {
	if len(l.phrases) == 0 {
		l.phrases = []phrase{{pieces: []markup.Piece{{Text: w.text, Style: w.style}}, left: w.left, right: w.right}}
		return
	}
	p := l.last()
	gap := max(w.left-p.right, p.left-w.right) / max(l.size, w.size)
	isItem := func() bool {
		return len(l.phrases) == 1 && len(p.pieces) == 1 && listMark.MatchString(p.pieces[0].Text)
	}
	if gap > cellGap && !isItem() {
		l.phrases = append(l.phrases, phrase{left: w.left, right: w.right})
		l.baseline, l.size, p = w.baseline, w.size, l.last()
	} else if gap > spaceGap || (w.hasSpace && !p.endsInLigature()) {
		p.pieces = append(p.pieces, markup.Piece{Text: " ", Style: w.style & p.pieces[len(p.pieces)-1].Style})
	}
	shift := (w.baseline - l.baseline) / max(l.size, w.size)
	switch {
	case w.size < 0.9*l.size && shift > scriptShift:
		w.style |= markup.Raised
	case w.size < 0.9*l.size && shift < -scriptShift/2:
		w.style |= markup.Lowered
	case w.size >= 0.9*l.size:
		if l.size < 0.9*w.size && shift < -scriptShift && len(p.pieces) == 1 { // A note starts with its raised number.
			p.pieces[0].Style |= markup.Raised
		}
		l.baseline, l.size = w.baseline, w.size
	}
	p.pieces = append(p.pieces, markup.Piece{Text: w.text, Style: w.style})
	p.left, p.right = min(p.left, w.left), max(p.right, w.right)
}

// endsInLigature reports whether a phrase ends in letters that may be one glyph. Some programs store a space, which
// takes no room, after each.
func (p phrase) endsInLigature() bool {
	text := p.pieces[len(p.pieces)-1].Text
	return strings.HasSuffix(text, "fi") || strings.HasSuffix(text, "fl")
}

// A field is the value of a form's field, and where it lies.
type field struct {
	text string
	box
}

// withField puts a field on the line that runs through it, or else on a new one after the nearest line above it.
func withField(lines []*line, f field) []*line {
	own := phrase{pieces: []markup.Piece{{Text: f.text}}, left: f.left, right: f.right}
	at, nearest := 0, math.Inf(1)
	for i, l := range lines {
		if middle := l.baseline + l.size/3; middle >= f.bottom && middle <= f.top {
			l.addPhrases(own)
			return lines
		}
		if above := l.baseline - f.bottom; above > 0 && above <= nearest {
			at, nearest = i+1, above
		}
	}
	const usualSize = 10
	return slices.Insert(lines, at, &line{phrases: []phrase{own}, baseline: (f.bottom + f.top) / 2, size: usualSize})
}
