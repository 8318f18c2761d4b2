package numfmt

import (
	"math"
	"strconv"
	"strings"
)

// These are the first bytes of the codes of each kind.
const (
	digitCodes = "0#?"
	dateCodes  = "ymdhs[a"
)

// Text returns a cell's text with what the format puts around it.
func (f *Format) Text(text string) string {
	if f == nil || !f.sections[len(f.sections)-1].has("@") {
		return text
	}
	var shown strings.Builder
	for _, t := range f.sections[len(f.sections)-1].tokens {
		shown.WriteString(t.literal)
		if t.code == "@" {
			shown.WriteString(text)
		}
	}
	return strings.TrimSpace(shown.String())
}

// IsDate reports whether the format shows a date or a time.
func (f *Format) IsDate() bool { return f != nil && f.sections[0].has(dateCodes) }

// Raw returns a number in full or, if the format is that of a date, as an ISO date.
func (f *Format) Raw(number float64, from1904 bool) string {
	if !f.IsDate() || f.sections[0].has("[") || !isDate(number) {
		return General(number)
	}
	switch {
	case number < 1:
		return isoTimeFormat.Number(number, from1904)
	case number == math.Trunc(number):
		return isoDateFormat.Number(number, from1904)
	}
	return isoMomentFormat.Number(number, from1904)
}

var isoDateFormat, isoTimeFormat, isoMomentFormat = Parse(isoDate), Parse("hh:mm:ss"), Parse(isoDate + " hh:mm:ss")

// Number returns a number as the format shows it. from1904 says that the file counts its dates from that year.
func (f *Format) Number(number float64, from1904 bool) string {
	if f == nil || math.IsInf(number, 0) || math.IsNaN(number) {
		return General(number)
	}
	s := f.sectionFor(number)
	var text string
	isTrue := true
	switch size := math.Abs(number); {
	case s.has(dateCodes) && (!isDate(size) || (number < 0 && s.has("yd"))):
		return General(number)
	case s.has(dateCodes):
		text = s.date(size, from1904)
	case s.has("g@") || !s.has(digitCodes):
		text = s.literals(General(size))
		isTrue = s.has("g@") || number == 0
	case s.isFraction():
		text = s.fraction(size)
	default:
		text, isTrue = s.decimal(size)
	}
	text = strings.Join(strings.Fields(text), " ")
	if number < 0 && s == &f.sections[0] && s.operator == "" && strings.ContainsAny(text, "123456789") {
		text = "-" + text
	}
	return Faithful(text, number, isTrue)
}

// Faithful returns the text that a cell shows for a number, with the sign added if the text lacks one. It adds the
// whole number if isTrue is false, which says that the text is scaled or has no digits.
func Faithful(text string, number float64, isTrue bool) string {
	lacksSign := number < 0 && !strings.ContainsAny(text, "-−–(") && strings.ContainsAny(text, "123456789")
	// A word such as CR, or an arrow, may stand for the sign, and a minus as well would read as its opposite.
	hasWord := lacksSign && strings.Trim(text, "0123456789.,:%/ $€£¥") != ""
	switch {
	case !isTrue || hasWord:
		return strings.TrimSpace(text + " [=" + General(number) + "]")
	case lacksSign:
		return "-" + text
	}
	return text
}

// General returns a number with the 15 digits that a spreadsheet keeps.
func General(number float64) string {
	const kept = 15
	size := math.Abs(number)
	if size >= 1e15 || (size != 0 && size < 1e-9) {
		return strconv.FormatFloat(number, 'G', kept, 64)
	}
	text := strconv.FormatFloat(number, 'f', -1, 64)
	if len(text) > kept {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'e', kept-1, 64), 64)
		text = strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return text
}

// sectionFor returns the section that shows a number: by the conditions if there are any, and else by its sign.
func (f *Format) sectionFor(number float64) *section {
	const forNumbers = 3
	sections := f.sections[:min(len(f.sections), forNumbers)]
	if last := len(sections) - 1; last > 0 && sections[last].has("@") {
		sections = sections[:last]
	}
	if sections[0].operator != "" {
		for i := range sections {
			isForNegatives := i == 1 && len(sections) == forNumbers
			if sections[i].holds(number) || (sections[i].operator == "" && (!isForNegatives || number < 0)) {
				return &sections[i]
			}
		}
		return &section{tokens: []token{{code: "general"}}}
	}
	switch {
	case number < 0 && len(sections) > 1:
		return &sections[1]
	case number == 0 && len(sections) > 2:
		return &sections[2]
	}
	return &sections[0]
}

// literals returns the section's literal text, with a number in the place of General.
func (s *section) literals(number string) string {
	var text strings.Builder
	for _, t := range s.tokens {
		if t.startsWith("g@") {
			text.WriteString(number)
		} else {
			text.WriteString(t.literal + t.code)
		}
	}
	return text.String()
}
