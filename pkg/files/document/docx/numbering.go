package docx

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

const levels = 9

// A list is a way to number paragraphs.
type list struct {
	levels [levels]*xmltree.Node
	// restarts has, by level, the number with which the list starts again when it is first used.
	restarts map[int]int
	// count is shared by the lists that have one definition, which go on counting from each other.
	count *count
}

// A count has the last number of each level, for the levels that are in use.
type count struct {
	numbers [levels]int
	isInUse [levels]bool
}

// numbering works out the numbers that Word shows. A file stores only how they are made.
type numbering struct {
	styles *styles
	lists  map[string]*list
}

func readNumbering(root *xmltree.Node, s *styles) *numbering {
	definitions, byStyle := map[string]*xmltree.Node{}, map[string]*xmltree.Node{}
	for definition := range root.Each("abstractNum") {
		definitions[definition.Attr("abstractNumId")] = definition
		if style := definition.Child("styleLink").Attr("val"); style != "" {
			byStyle[style] = definition
		}
	}
	n := &numbering{styles: s, lists: map[string]*list{}}
	counts := map[*xmltree.Node]*count{}
	for use := range root.Each("num") {
		definition := definitions[use.Child("abstractNumId").Attr("val")]
		definition = cmp.Or(byStyle[definition.Child("numStyleLink").Attr("val")], definition)
		counts[definition] = cmp.Or(counts[definition], &count{})
		l := &list{restarts: map[int]int{}, count: counts[definition]}
		for level := range definition.Each("lvl") {
			l.levels[levelIn(level, "ilvl")] = level
		}
		for override := range use.Each("lvlOverride") {
			index := levelIn(override, "ilvl")
			l.levels[index] = cmp.Or(override.Child("lvl"), l.levels[index])
			if start := override.Child("startOverride"); start != nil {
				l.restarts[index] = start.Int("val", 1)
			}
		}
		n.lists[use.Attr("numId")] = l
	}
	return n
}

func levelIn(n *xmltree.Node, attribute string) int {
	return min(max(n.Int(attribute, 0), 0), levels-1)
}

// next counts a paragraph if it is in a list, and returns its number or its bullet.
func (n *numbering) next(properties *xmltree.Node) prefix {
	l := n.lists[n.styles.setting(properties, "numPr", "numId").Attr("val")]
	if l == nil {
		return prefix{}
	}
	index := levelIn(n.styles.setting(properties, "numPr", "ilvl"), "val")
	if style := properties.Child("pStyle").Attr("val"); style != "" && properties.Child("numPr", "ilvl") == nil {
		for i, level := range l.levels {
			if level.Child("pStyle").Attr("val") == style {
				index = i
			}
		}
	}
	l.advance(index)
	return l.label(index)
}

// advance counts one more at a level, which restarts those below it.
func (l *list) advance(index int) {
	for i := range index + 1 {
		start, restarts := l.restarts[i]
		switch {
		case restarts && (i == index || !l.count.isInUse[i]):
			l.count.numbers[i] = start
			delete(l.restarts, i)
		case !l.count.isInUse[i]:
			l.count.numbers[i] = l.levels[i].Child("start").Int("val", 0)
		case i == index:
			l.count.numbers[i]++
		}
		l.count.isInUse[i] = true
	}
	for i := index + 1; i < levels; i++ {
		if index < l.levels[i].Child("lvlRestart").Int("val", i) {
			l.count.isInUse[i] = false
		}
	}
}

// placeholder matches where a level's text, such as "%1.%2", has the number of a level.
var placeholder = regexp.MustCompile(`%[1-9]`)

// label returns the prefix of the latest paragraph at a level.
func (l *list) label(index int) prefix {
	level := l.levels[index]
	text := level.Child("lvlText").Attr("val")
	if level == nil || level.Find("numFmt").Attr("val") == "bullet" {
		font := level.Child("rPr", "rFonts").Attr("ascii")
		bullet := markup.Indent(index) + bulletFor(markup.InFont(text, font)) + " "
		return prefix{text: bullet, pattern: literally(bullet)}
	}
	formatAt := func(found string) (format string, number int) {
		at := int(found[1] - '1')
		if level.Child("isLgl").IsOn() {
			return "decimal", l.count.numbers[at]
		}
		return l.levels[at].Find("numFmt").Attr("val"), l.count.numbers[at]
	}
	shown := placeholder.ReplaceAllStringFunc(text, func(found string) string { return numeral(formatAt(found)) })
	if strings.TrimSpace(shown) == "" {
		return prefix{}
	}
	pattern := placeholder.ReplaceAllStringFunc(literally(text), func(found string) string {
		format, _ := formatAt(found)
		return cmp.Or(numeralPatterns[format], `\S+?`)
	})
	return prefix{text: markup.Indent(index) + shown + " ", pattern: " *" + pattern + " "}
}

// bulletFor returns "-" for any bullet but a box, which may be ticked.
func bulletFor(shown string) string {
	switch shown {
	case markup.Box(true), "☒", "☑":
		return "- " + markup.Box(true)
	case markup.Box(false), "☐":
		return "- " + markup.Box(false)
	}
	return "-"
}

var numeralKinds = map[string]string{"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}

var numeralPatterns = map[string]string{
	"": `\d+`, "decimal": `\d+`, "decimalZero": `\d+`, "none": `(?:)`,
	"lowerLetter": `[a-z]`, "upperLetter": `[A-Z]`, "lowerRoman": `[ivxlc]+`, "upperRoman": `[IVXLC]+`,
}

// spelledNumerals has the first numerals of the formats that follow no rule. Later ones are shown as digits.
var spelledNumerals = map[string]string{
	"cardinalText": "One Two Three Four Five Six Seven Eight Nine Ten Eleven Twelve Thirteen Fourteen Fifteen " +
		"Sixteen Seventeen Eighteen Nineteen Twenty",
	"ordinalText": "First Second Third Fourth Fifth Sixth Seventh Eighth Ninth Tenth Eleventh Twelfth Thirteenth " +
		"Fourteenth Fifteenth Sixteenth Seventeenth Eighteenth Nineteenth Twentieth",
	"decimalEnclosedCircle":   "① ② ③ ④ ⑤ ⑥ ⑦ ⑧ ⑨ ⑩ ⑪ ⑫ ⑬ ⑭ ⑮ ⑯ ⑰ ⑱ ⑲ ⑳",
	"russianLower":            "а б в г д е ж з и к л м н о п р с т у ф х ц ч ш щ",
	"chineseCounting":         hanNumerals,
	"chineseCountingThousand": hanNumerals,
	"japaneseCounting":        hanNumerals,
	"taiwaneseCounting":       hanNumerals,
}

const hanNumerals = "一 二 三 四 五 六 七 八 九 十 十一 十二 十三 十四 十五 十六 十七 十八 十九 二十"

// numeral returns a number in one of Word's formats.
func numeral(format string, number int) string {
	spelled := strings.Fields(spelledNumerals[format])
	switch {
	case number >= 1 && number <= len(spelled):
		return spelled[number-1]
	case format == "none":
		return ""
	case format == "decimalZero":
		return fmt.Sprintf("%02d", number)
	case format == "ordinal" && number/10%10 != 1 && number%10 >= 1 && number%10 <= 3:
		return strconv.Itoa(number) + []string{"st", "nd", "rd"}[number%10-1]
	case format == "ordinal":
		return strconv.Itoa(number) + "th"
	}
	return markup.Numeral(number, numeralKinds[format])
}
