package pdf

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tetratelabs/wazero/api"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
)

// A word is a run of characters on one baseline, with no space in it. Its place is as if its text were level.
type word struct {
	text                  string
	style                 markup.Style
	left, right, baseline float64
	// size is about the height of its font. angle is that of its text on the page.
	size, angle float64
	// hasSpace says that a space comes before it. isBroken says that a hyphen at a line's end parts it from its rest.
	hasSpace, isBroken bool
}

// lineEndHyphen is what PDFium gives for a hyphen after which a word goes on in the next line.
const lineEndHyphen = 2

var ligatures = strings.NewReplacer("ﬀ", "ff", "ﬁ", "fi", "ﬂ", "fl", "ﬃ", "ffi", "ﬄ", "ffl", "ﬅ", "st", "ﬆ", "st")

// words returns the page's words in the order in which they are drawn. With byObject, a word also ends where the
// drawing of another text begins, since a rule may strike out only one of the two.
func (p page) words(byObject bool) (words []word) {
	const sameBaseline = 0.5
	var units []rune
	var current word
	last := 0 // This is the index of the current word's last character.
	var object uint64
	endWord := func() {
		if len(units) > 0 {
			current.text = textOf(units)
			p.measure(&current, last)
			words = append(words, current)
			units, current = units[:0], word{}
		}
	}
	for i := range p.int("FPDFText_CountChars", p.characters) {
		character := rune(p.int("FPDFText_GetUnicode", p.characters, uint64(i)))
		switch {
		case character == 0:
			continue
		case unicode.IsSpace(character):
			endWord()
			// PDFium adds spaces and line breaks of its own, also inside words. There, the places of the words decide.
			current.hasSpace = current.hasSpace || p.int("FPDFText_IsGenerated", p.characters, uint64(i)) == 0
			continue
		case character == lineEndHyphen || character == 0xFFFE:
			current.isBroken = true
			endWord()
			continue
		}
		p.call("FPDFText_GetCharOrigin", p.characters, uint64(i), p.scratch, p.scratch+8)
		x, y := p.double(0), p.double(1)
		_, baseline := turn(x, y, current.angle)
		if len(units) > 0 && math.Abs(baseline-current.baseline) > sameBaseline {
			endWord()
		}
		if previous := object; byObject {
			if object = p.pointer("FPDFText_GetTextObject", p.characters, uint64(i)); object != previous {
				endWord()
			}
		}
		if len(units) == 0 {
			current.angle = float64(api.DecodeF32(p.call("FPDFText_GetCharAngle", p.characters, uint64(i))))
			current.left, current.baseline = turn(x, y, current.angle)
		}
		units, last = append(units, character), i
	}
	endWord()
	return words
}

// textOf returns the text of PDFium's characters, of which two may be the halves of one.
func textOf(characters []rune) string {
	var text []byte
	for i := 0; i < len(characters); i++ {
		character := characters[i]
		if utf16.IsSurrogate(character) && i+1 < len(characters) {
			i++
			character = utf16.DecodeRune(character, characters[i])
		}
		text = utf8.AppendRune(text, character)
	}
	switch {
	case len(text) == len(characters):
		return string(text)
	case len(characters) == 1 && unicode.Is(unicode.Co, characters[0]): // Word stores its bullets in a font of symbols.
		return "•"
	}
	return ligatures.Replace(string(text))
}

// turn returns where a point lies once the page is turned so that text at a clockwise angle is level.
func turn(x, y, angle float64) (levelX, levelY float64) {
	if angle == 0 {
		return x, y
	}
	sin, cos := math.Sincos(angle)
	return x*cos - y*sin, x*sin + y*cos
}

// measure sets a word's right end and its size from the character at an index, which is its last.
func (p page) measure(w *word, last int) {
	p.call("FPDFText_GetLooseCharBox", p.characters, uint64(last), p.scratch)
	x1, y1 := turn(p.float(0), p.float(1), w.angle)
	x2, y2 := turn(p.float(2), p.float(3), w.angle)
	w.left, w.right = min(w.left, x1, x2), max(w.left, x1, x2)
	// A font's size is multiplied by the matrix of its text.
	size := api.DecodeF64(p.call("FPDFText_GetFontSize", p.characters, uint64(last)))
	p.call("FPDFText_GetMatrix", p.characters, uint64(last), p.scratch)
	if w.size = math.Abs(size) * math.Hypot(p.float(2), p.float(3)); w.size < 1 {
		w.size = max(math.Abs(y1-y2), 1) // A font of bitmaps has no true size.
	}
}

// strike marks the words through whose middle a rule runs. A rule that starts or ends far from any word is a line of a
// table or a chart.
func strike(words []word, rules []box) {
	const maxComparisons = 4_000_000
	if len(words)*len(rules) > maxComparisons {
		return
	}
	for _, rule := range rules {
		var crossed []int
		for i, w := range words {
			height := ((rule.top+rule.bottom)/2 - w.baseline) / w.size
			overlap := min(w.right, rule.right) - max(w.left, rule.left)
			if w.angle == 0 && height > 0.15 && height < 0.45 && overlap > 0.6*(w.right-w.left) {
				crossed = append(crossed, i)
			}
		}
		startsAtWord := func(i int) bool { return words[i].left-rule.left < words[i].size }
		endsAtWord := func(i int) bool { return rule.right-words[i].right < words[i].size }
		if slices.ContainsFunc(crossed, startsAtWord) && slices.ContainsFunc(crossed, endsAtWord) {
			for _, i := range crossed {
				words[i].style |= markup.Struck
			}
		}
	}
}
