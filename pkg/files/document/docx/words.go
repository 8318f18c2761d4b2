package docx

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// A character is one that a line shows.
type character struct {
	shown rune
	piece *markup.Piece
	// offset is where it is stored in its piece's text.
	offset int
}

// isText reports whether the character is the document's own, and can be deleted.
func (c character) isText() bool { return c.piece.Source != nil && c.piece.Style&markup.Deleted == 0 }

// A hunk puts a text in the place of some characters.
type hunk struct {
	start, end int
	text       string
}

// changePieces gives a paragraph or a cell another text. It changes whole words, and only those that differ.
func (r *reviser) changePieces(part *office.Part, pieces []markup.Piece, text string) error {
	var characters []character
	paragraphEnds := map[int]*xmltree.Node{}
	for i, piece := range pieces {
		if piece.Source.Is("p") {
			paragraphEnds[len(characters)] = piece.Source
		}
		for offset, stored := range piece.Text {
			if shown := markup.CleanRune(stored); shown >= 0 {
				characters = append(characters, character{shown: shown, piece: &pieces[i], offset: offset})
			}
		}
	}
	for _, h := range findHunks(part, characters, text) {
		var err error
		switch {
		case h.start < h.end:
			err = r.replace(part, characters[h.start:h.end], h.text)
		case h.start > 0 && characters[h.start-1].isText():
			err = r.insertBeside(part, characters[h.start-1], true, h.text)
		case h.start < len(characters) && characters[h.start].isText():
			err = r.insertBeside(part, characters[h.start], false, h.text)
		case paragraphEnds[h.start] != nil:
			err = r.appendTo(part, paragraphEnds[h.start], h.text)
		default:
			err = errors.New("nothing can be added at that place, which is between marks; add it beside a word")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// findHunks compares characters with a text, word by word. Hunks that only a space parts are joined if they look
// alike, so that a redline reads as a phrase.
func findHunks(part *office.Part, characters []character, text string) (hunks []hunk) {
	shown := make([]rune, len(characters))
	for i, c := range characters {
		shown[i] = c.shown
	}
	oldWords, starts := splitWords(shown)
	newWords, _ := splitWords([]rune(text))
	lookAlike := func(indexes ...int) bool {
		looks := map[string]bool{}
		for _, i := range indexes {
			if i >= len(characters) || !characters[i].isText() {
				return false
			}
			looks[propertiesOf(part, characters[i].piece.Source)] = true
		}
		return len(looks) == 1
	}
	for _, diff := range lcs.DiffLines(oldWords, newWords) {
		h := hunk{start: starts[diff.Start], end: starts[diff.End]}
		h.text = strings.Join(newWords[diff.ReplStart:diff.ReplEnd], "")
		if last := len(hunks) - 1; last >= 0 && hunks[last].end == h.start-1 && shown[h.start-1] == ' ' &&
			lookAlike(hunks[last].start, h.start-1, h.start) {
			hunks[last].end, hunks[last].text = h.end, hunks[last].text+" "+h.text
			continue
		}
		hunks = append(hunks, h)
	}
	return hunks
}

// splitWords returns the words, numbers, line breaks and single signs of a text. starts has where each begins, and
// then the text's length.
func splitWords(text []rune) (words []string, starts []int) {
	// Chinese and Japanese have no spaces, so each of their characters is a word.
	isInWord := func(r rune) bool {
		return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) &&
			!unicode.In(r, unicode.Han, unicode.Hiragana)
	}
	isInNumber := func(at int) bool {
		return (text[at] == '.' || text[at] == ',') && at+1 < len(text) &&
			unicode.IsDigit(text[at-1]) && unicode.IsDigit(text[at+1])
	}
	for start, end := 0, 1; start < len(text); start, end = end, end+1 {
		for isInWord(text[start]) && end < len(text) && (isInWord(text[end]) || isInNumber(end)) {
			end++
		}
		if text[start] == '<' && string(text[start:min(start+len(markup.Break), len(text))]) == markup.Break {
			end = start + len(markup.Break)
		}
		words, starts = append(words, string(text[start:end])), append(starts, start)
	}
	return words, append(starts, len(text))
}

// replace deletes some characters, and puts a text there that looks like the first. The marks of a style may be among
// them, since those go when their text does.
func (r *reviser) replace(part *office.Part, characters []character, text string) error {
	own := slices.DeleteFunc(slices.Clone(characters), func(c character) bool { return !c.isText() })
	for _, c := range characters {
		if !c.isText() && (len(own) == 0 || (!c.piece.IsMark && c.piece.Style&markup.Deleted == 0)) {
			return fmt.Errorf("%.60q has to stay as it is, since it stands for something other than text", c.piece.Text)
		}
	}
	for _, c := range own {
		change, err := r.changeOf(part, c.piece.Source)
		if err != nil {
			return err
		}
		change.deleted[spot{element: c.piece.Source, offset: c.offset}] = true
	}
	// A redline shows the new text after all of the old.
	beside := own[0]
	if r.isOn {
		beside = own[len(own)-1]
	}
	r.runs[runOf(beside.piece.Source)].insert(beside, true, insertion{
		text:       text,
		properties: propertiesOf(part, own[0].piece.Source),
	})
	return nil
}

// insertBeside adds a text that looks like a character, after or before that.
func (r *reviser) insertBeside(part *office.Part, c character, isAfter bool, text string) error {
	change, err := r.changeOf(part, c.piece.Source)
	if err == nil {
		change.insert(c, isAfter, insertion{text: text, properties: propertiesOf(part, c.piece.Source)})
	}
	return err
}

// appendTo adds a text at a paragraph's end.
func (r *reviser) appendTo(part *office.Part, paragraph *xmltree.Node, text string) error {
	if err := checkChangeable(paragraph); err != nil {
		return err
	}
	r.rewrite.Change(part, paragraph.Append(r.newRun(paragraph.Prefix(), usualProperties(part, paragraph), text)))
	return nil
}
