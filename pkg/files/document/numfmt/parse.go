// Package numfmt shows a cell's value as its number format does in Excel. Start with Parse.
//
// A format can hide what a number is: by showing a loss only in red, or thousands as units. The text that this package
// returns never does. It adds the minus sign, or the true value as in "1,235 [=1234567]".
package numfmt

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Format is a parsed number format. The nil Format is General.
type Format struct{ sections []section }

// A section is one of the parts between a format's semicolons.
type section struct {
	tokens []token
	// operator and bound are its condition, as in [>=100], if it has one.
	operator string
	bound    float64
}

// A token is literal text, or else a code: one of 0 # ? . , % / @, "e+", "e-", "general", "am/pm", "a/p", a run of
// y, m, d, h or s, or such a run in brackets for elapsed time.
type token struct{ code, literal string }

// builtIn has the formats that a file names only by number. Those that depend on the reader's country are written
// with no currency, and with dates that read alike everywhere.
var builtIn = map[int]string{
	1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?", 13: "# ??/??",
	5: "#,##0;(#,##0)", 6: "#,##0;(#,##0)", 7: "#,##0.00;(#,##0.00)", 8: "#,##0.00;(#,##0.00)",
	14: isoDate, 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm",
	21: "h:mm:ss", 22: isoDate + " h:mm", 32: "h:mm", 33: "h:mm:ss", 34: "h:mm", 35: "h:mm:ss",
	37: "#,##0;(#,##0)", 38: "#,##0;(#,##0)", 39: "#,##0.00;(#,##0.00)", 40: "#,##0.00;(#,##0.00)",
	41: "#,##0;(#,##0);-", 42: "#,##0;(#,##0);-", 43: "#,##0.00;(#,##0.00);-", 44: "#,##0.00;(#,##0.00);-",
	45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0", 49: "@", 55: "h:mm", 56: "h:mm:ss",
}

const isoDate = "yyyy-mm-dd"

// ByID returns the format of a number in a file, which has defined the formats in custom.
func ByID(id int, custom map[int]string) *Format {
	if code, isCustom := custom[id]; isCustom {
		return Parse(code)
	}
	isAsianDate := (id >= 27 && id <= 36) || (id >= 50 && id <= 58)
	if builtIn[id] == "" && isAsianDate {
		return Parse(isoDate)
	}
	return Parse(builtIn[id])
}

// Parse reads a format. What it does not know in one is shown as it is written.
func Parse(code string) *Format {
	const maxLength = 1024 // Excel takes 255 characters.
	if code == "" || strings.EqualFold(code, "General") || len(code) > maxLength {
		return nil
	}
	f := &Format{sections: []section{{}}}
	for code != "" {
		if code[0] == ';' {
			f.sections, code = append(f.sections, section{}), code[1:]
			continue
		}
		code = f.sections[len(f.sections)-1].readToken(code)
	}
	return f
}

// readToken adds the first token of a code to the section, and returns the rest.
func (s *section) readToken(code string) (rest string) {
	first, size := utf8.DecodeRuneInString(code)
	rest = code[size:]
	_, nextSize := utf8.DecodeRuneInString(rest)
	lower := strings.ToLower(code[:min(len(code), len("general"))])
	for _, word := range []string{"general", "am/pm", "a/p", "e+", "e-"} {
		if strings.HasPrefix(lower, word) {
			s.tokens = append(s.tokens, token{code: word})
			return code[len(word):]
		}
	}
	var t token
	switch {
	case first == '"':
		t.literal, rest, _ = strings.Cut(rest, `"`)
	case first == '\\':
		t.literal, rest = rest[:nextSize], rest[nextSize:]
	case first == '_' || first == '*': // These pad the cell.
		t.literal, rest = " ", rest[nextSize:]
	case first == '[':
		var inside string
		inside, rest, _ = strings.Cut(rest, "]")
		t = s.readBracket(inside)
	case strings.ContainsRune("0#?.,%/@", first):
		t.code = string(first)
	case strings.ContainsRune("ymdhsYMDHS", first):
		rest = strings.TrimLeft(code, lower[:1]+strings.ToUpper(lower[:1]))
		t.code = strings.ToLower(code[:len(code)-len(rest)])
	default:
		t.literal = string(first)
	}
	if t != (token{}) {
		s.tokens = append(s.tokens, t)
	}
	return rest
}

// readBracket returns the token for a currency or elapsed time. It notes a condition, and drops a color or a locale.
func (s *section) readBracket(inside string) token {
	lower := strings.ToLower(inside)
	bound := strings.TrimLeft(inside, "<>=")
	switch {
	case strings.HasPrefix(inside, "$"):
		currency, _, _ := strings.Cut(inside[1:], "-")
		return token{literal: currency}
	case inside != "" && strings.ContainsAny(lower[:1], "hms") && strings.Trim(lower, lower[:1]) == "":
		return token{code: "[" + lower}
	case bound != inside:
		s.operator = inside[:len(inside)-len(bound)]
		s.bound, _ = strconv.ParseFloat(strings.TrimSpace(bound), 64)
	}
	return token{}
}

// index returns the place of the section's first token whose code starts with one of some bytes, or -1.
func (s *section) index(starts string) int {
	for i, t := range s.tokens {
		if t.startsWith(starts) {
			return i
		}
	}
	return -1
}

func (s *section) has(starts string) bool { return s.index(starts) >= 0 }

func (t token) startsWith(starts string) bool {
	return t.code != "" && strings.IndexByte(starts, t.code[0]) >= 0
}

// holds reports whether a number meets the section's condition.
func (s *section) holds(number float64) bool {
	return (strings.Contains(s.operator, "<") && number < s.bound) ||
		(strings.Contains(s.operator, ">") && number > s.bound) ||
		(strings.Contains(s.operator, "=") && number == s.bound)
}
