package markup

import "strings"

// symbolFont has what the font Symbol shows for each code from the space on. A dot stands for a code that is unused.
var symbolFont = []rune(` !∀#∃%&∋()∗+,−./0123456789:;<=>?` +
	`≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_` + `‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼` + strings.Repeat(".", 33) +
	`€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—↵` + `ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓` + `◊〈®©™∑`)

// dingbats has the boxes, ticks and arrows of two fonts. Their other pictures mean nothing in a text.
var dingbats = map[string]map[rune]string{
	"wingdings": {
		0x6F: Box(false), 0x70: Box(false), 0x71: Box(false), 0x72: Box(false), 0xA8: Box(false),
		0x78: Box(true), 0xFD: Box(true), 0xFE: Box(true), 0xFB: "✗", 0xFC: "✓",
		0x4A: "☺", 0x4C: "☹", 0xDF: "←", 0xE0: "→", 0xE7: "←", 0xE8: "→",
	},
	"wingdings 2": {
		0x2A: Box(false), 0xA3: Box(false), 0x51: Box(true), 0x52: Box(true), 0x53: Box(true), 0x54: Box(true),
		0x4F: "✗", 0x50: "✓",
	},
}

// InFont returns what a text looks like in a font. In Symbol, "5 mg" shows as "5 μγ".
func InFont(text, font string) string {
	font = strings.ToLower(font)
	pictures, isDingbats := dingbats[font]
	if !isDingbats && font != "symbol" {
		return text
	}
	const privateUse = 0xF000 // Office also stores a symbol's code with this added.
	var shown strings.Builder
	for _, r := range text {
		if r&^0xFF == privateUse {
			r -= privateUse
		}
		switch {
		case r <= ' ' || r > 0xFF:
			shown.WriteRune(r)
		case pictures[r] != "":
			shown.WriteString(pictures[r])
		case !isDingbats && int(r-' ') < len(symbolFont):
			shown.WriteRune(symbolFont[r-' '])
		default:
			shown.WriteString("•")
		}
	}
	return shown.String()
}
