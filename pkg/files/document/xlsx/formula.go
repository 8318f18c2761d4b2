package xlsx

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/grid"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
)

// A word of a formula is a reference, a name, a number or a function's name.
type word struct {
	text       string
	isFunction bool
}

// mapWords returns a formula with each word replaced by what change returns for it. It also returns the signs between
// the words, without the quoted texts.
func mapWords(formula string, change func(word) string) (changed, signs string) {
	var out, between strings.Builder
	for formula != "" {
		length := wordLength(formula)
		switch {
		case length > 0:
			out.WriteString(change(word{text: formula[:length], isFunction: strings.HasPrefix(formula[length:], "(")}))
		case formula[0] == '"' && strings.Contains(formula[1:], `"`):
			length = strings.IndexByte(formula[1:], '"') + 2
			out.WriteString(formula[:length])
		default:
			length = 1
			out.WriteByte(formula[0])
			between.WriteByte(formula[0])
		}
		formula = formula[length:]
	}
	return out.String(), between.String()
}

// wordLength returns the length of the word that starts a text. A sheet's quoted name and a table's brackets are part
// of their word.
func wordLength(text string) (length int) {
	for brackets := 0; length < len(text); length++ {
		switch c := text[length]; {
		case c == '[':
			brackets++
		case brackets > 0 && c == ']':
			brackets--
		case brackets > 0:
		case c == '\'' && strings.Contains(text[length+1:], "'"):
			length += strings.IndexByte(text[length+1:], '\'') + 1
		case c < utf8.RuneSelf && !isLetterOrDigit(c) && !strings.ContainsRune(`_.$:!\#`, rune(c)):
			return length
		}
	}
	return length
}

func isLetterOrDigit(c byte) bool {
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9')
}

// shift returns a formula as it reads when it is copied so many columns to the right and rows down.
func shift(formula string, columns, rows int) string {
	shifted, _ := mapWords(formula, func(w word) string {
		_, cells := grid.CutSheet(w.text)
		corners := strings.Split(cells, ":")
		for i, corner := range corners {
			place, ok := grid.ParsePlace(corner)
			isFunction := w.isFunction && i == len(corners)-1
			isName := len(corners) == 1 && (place.Column == 0 || place.Row == 0)
			if ok && !isFunction && !isName {
				corners[i] = shiftCorner(corner, place, columns, rows)
			}
		}
		return strings.TrimSuffix(w.text, cells) + strings.Join(corners, ":")
	})
	return shifted
}

// shiftCorner moves those halves of a reference that no dollar sign fixes.
func shiftCorner(corner string, place grid.Place, columns, rows int) (shifted string) {
	switch {
	case place.Column == 0:
	case corner[0] == '$':
		shifted = "$" + wire.ColumnName(place.Column)
	default:
		shifted = wire.ColumnName(place.Column + columns)
	}
	switch {
	case place.Row == 0:
		return shifted
	case strings.HasSuffix(strings.TrimRight(corner, "0123456789"), "$"):
		return shifted + "$" + strconv.Itoa(place.Row)
	}
	return shifted + strconv.Itoa(place.Row+rows)
}

// newerFunctions are those that came after Excel 2007. A file must spell them with a prefix, or Excel shows #NAME?.
var newerFunctions = strings.Fields(`ARRAYTOTEXT BITAND BITOR BITXOR CEILING.MATH CHOOSECOLS CHOOSEROWS CONCAT
	COVARIANCE.P COVARIANCE.S DAYS DROP FLOOR.MATH FORECAST.LINEAR FORMULATEXT HSTACK IFNA IFS ISFORMULA ISOWEEKNUM
	MAXIFS MINIFS MODE.MULT MODE.SNGL NORM.DIST NORM.INV NORM.S.DIST NORM.S.INV NUMBERVALUE PERCENTILE.EXC
	PERCENTILE.INC QUARTILE.EXC QUARTILE.INC RANDARRAY RANK.AVG RANK.EQ RRI SEQUENCE SHEET SHEETS SORTBY STDEV.P
	STDEV.S SWITCH T.DIST T.INV T.TEST TAKE TEXTAFTER TEXTBEFORE TEXTJOIN TEXTSPLIT TOCOL TOROW UNICHAR UNICODE UNIQUE
	VALUETOTEXT VAR.P VAR.S VSTACK XLOOKUP XMATCH XOR AGGREGATE`)

// refusedFunctions reach other machines or programs when the workbook is opened, or need parts that are not written.
var refusedFunctions = strings.Fields("CALL DDE EXEC IMAGE LAMBDA LET REGISTER.ID RTD WEBSERVICE")

var prefixRemover = strings.NewReplacer("_xlfn.", "", "_xlws.", "", "_xlpm.", "")

// withoutPrefixes returns a stored formula as Excel shows it.
func withoutPrefixes(formula string) string { return prefixRemover.Replace(formula) }

// storedFormula returns a typed formula, without its "=", as a file stores it. It refuses one that would make Excel
// report the file as damaged, or that reaches outside the workbook.
func storedFormula(typed string) (stored string, err error) {
	stored, signs := mapWords(withoutPrefixes(strings.TrimSpace(typed)), func(w word) string {
		name := strings.ToUpper(w.text)
		sheet, _ := grid.CutSheet(w.text)
		switch {
		case strings.ContainsAny(sheet, `[\/`):
			err = errors.New("it refers to another file")
		case !w.isFunction:
			return w.text
		case slices.Contains(refusedFunctions, name):
			err = fmt.Errorf("%s is not written by this tool", name)
		case name == "FILTER" || name == "SORT":
			return "_xlfn._xlws." + name
		case slices.Contains(newerFunctions, name):
			return "_xlfn." + name
		}
		return w.text
	})
	switch {
	case err != nil:
		return "", err
	case strings.Contains(signs, "|"):
		return "", errors.New("it would start another program")
	case strings.Contains(signs, ";") && !strings.Contains(signs, "{"):
		return "", errors.New("a file has commas between a function's arguments, whatever the language")
	case stored == "" || strings.ContainsAny(signs, `"']`) || !isBalanced(signs) ||
		strings.ContainsAny(stored[len(stored)-1:], "+-*/^&=<>,"):
		return "", errors.New("it is incomplete, or its quotes or parentheses do not match")
	}
	return stored, nil
}

func isBalanced(signs string) bool {
	depth := 0
	for _, sign := range signs {
		switch sign {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth < 0 {
			return false
		}
	}
	return depth == 0
}
