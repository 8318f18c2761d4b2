package numfmt

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// decimal shows a number that is not negative with the section's digits. isTrue is false if the section scales it.
func (s *section) decimal(number float64) (text string, isTrue bool) {
	mantissa, exponent := s.tokens, []token(nil)
	if at := s.index("e"); at >= 0 {
		mantissa, exponent = s.tokens[:at], s.tokens[at:]
	}
	whole, decimals := mantissa, []token(nil)
	if at := slices.Index(mantissa, token{code: "."}); at >= 0 {
		whole, decimals = mantissa[:at], mantissa[at:]
	}
	percents, thousands, isGrouped := scaleOf(mantissa)
	shift, power := 2*percents-3*thousands, 0
	if exponent != nil && number != 0 {
		power = powerFor(number, whole, countDigits(decimals))
	}
	before, after := roundedDigits(number, shift-power, countDigits(decimals))
	text = fillWhole(whole, before, isGrouped) + fillDecimals(decimals, after)
	if exponent != nil {
		text += "E"
		if power < 0 {
			text += "-"
		} else if exponent[0].code == "e+" {
			text += "+"
		}
		text += fillWhole(exponent[1:], strconv.Itoa(max(power, -power)), false)
	}
	return text, thousands == 0 || number == 0
}

// scaleOf counts the percent signs, and the commas after the last digit of a group, each of which divides by 1,000. A
// comma between digits groups them.
func scaleOf(tokens []token) (percents, thousands int, isGrouped bool) {
	isAfterDigit := false
	for i, t := range tokens {
		switch {
		case t.code == "%":
			percents++
		case t.code == "," && isAfterDigit && i+1 < len(tokens) && tokens[i+1].startsWith(digitCodes):
			isGrouped = true
		case t.code == "," && isAfterDigit:
			thousands++
		}
		isAfterDigit = t.startsWith(digitCodes) || (isAfterDigit && t.startsWith(",."))
	}
	return percents, thousands, isGrouped
}

// powerFor returns the exponent with which a number is shown. With several # before the point, it is their multiple.
func powerFor(number float64, whole []token, decimals int) int {
	step := max(countDigits(whole), 1)
	power := int(math.Floor(math.Floor(math.Log10(number))/float64(step))) * step
	if before, _ := roundedDigits(number, -power, decimals); len(before) > step {
		return power + step
	}
	return power
}

func countDigits(tokens []token) (count int) {
	for _, t := range tokens {
		if t.startsWith(digitCodes) {
			count++
		}
	}
	return count
}

// roundedDigits multiplies a number by ten to the power of shift, and returns its digits before the point, with no
// leading zero, and so many after it. Like a spreadsheet, it keeps 15 digits and then rounds a half up.
func roundedDigits(number float64, shift, decimals int) (before, after string) {
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(number, 'e', 14, 64), "e")
	power, _ := strconv.Atoi(exponent)
	digits := mantissa[:1] + mantissa[2:]
	// These many digits stand before the last decimal place ends.
	switch kept := power + shift + 1 + decimals; {
	case kept < 0:
		digits = ""
	case kept >= len(digits):
		digits += strings.Repeat("0", kept-len(digits))
	default:
		value, _ := strconv.ParseInt("0"+digits[:kept], 10, 64)
		if digits[kept] >= '5' {
			value++
		}
		digits = strconv.FormatInt(value, 10)
	}
	digits = strings.Repeat("0", max(decimals-len(digits), 0)) + digits
	return strings.TrimLeft(digits[:len(digits)-decimals], "0"), digits[len(digits)-decimals:]
}

// fillWhole puts digits into the places before the point, from the right. The first place takes those that are left.
func fillWhole(tokens []token, digits string, isGrouped bool) string {
	places := countDigits(tokens)
	if zero := slices.Index(tokens, token{code: "0"}); zero >= 0 {
		digits = strings.Repeat("0", max(countDigits(tokens[zero:])-len(digits), 0)) + digits
	}
	var text strings.Builder
	writeUntil := func(left int) {
		for ; len(digits) > left; digits = digits[1:] {
			text.WriteByte(digits[0])
			if isGrouped && len(digits) > 1 && len(digits)%3 == 1 {
				text.WriteByte(',')
			}
		}
	}
	for _, t := range tokens {
		if t.startsWith(digitCodes) {
			places--
			writeUntil(places)
		} else if t.code != "," {
			text.WriteString(t.literal + t.code)
		}
	}
	writeUntil(0)
	return text.String()
}

// fillDecimals puts digits into the places after the point. Only a 0 in the format shows a trailing zero.
func fillDecimals(tokens []token, digits string) string {
	var text strings.Builder
	for _, t := range tokens {
		switch {
		case t.startsWith(digitCodes):
			if t.code == "0" || strings.Trim(digits, "0") != "" {
				text.WriteByte(digits[0])
			}
			digits = digits[1:]
		case t.code != ",":
			text.WriteString(t.literal + t.code)
		}
	}
	return text.String()
}

// isFraction reports whether the section has a slash after a digit.
func (s *section) isFraction() bool {
	slash := s.index("/")
	return slash > 0 && s.tokens[slash-1].startsWith(digitCodes)
}

// fraction shows a number that is not negative as in "1 3/4".
func (s *section) fraction(number float64) string {
	slash := s.index("/")
	start, end := slash, slash+1
	for start > 0 && s.tokens[start-1].startsWith(digitCodes) {
		start--
	}
	written := ""
	for ; end < len(s.tokens) && strings.ContainsAny(s.tokens[end].code+s.tokens[end].literal, "#?0123456789"); end++ {
		written += s.tokens[end].code + s.tokens[end].literal
	}
	whole := 0.0
	if countDigits(s.tokens[:start]) > 0 {
		whole, number = math.Modf(number)
	}
	denominator := denominatorFor(number, written)
	numerator := math.Round(number * denominator)
	if countDigits(s.tokens[:start]) > 0 && numerator == denominator {
		whole, numerator = whole+1, 0
	}
	text := fillWhole(s.tokens[:start], strings.TrimLeft(General(whole), "0"), s.has(","))
	if numerator != 0 {
		text += General(numerator) + "/" + General(denominator)
	} else if whole == 0 {
		text += "0"
	}
	return text + (&section{tokens: s.tokens[end:]}).literals("")
}

// denominatorFor returns the denominator that is written, or else the best one with as many digits as it has places.
func denominatorFor(number float64, written string) float64 {
	const maxPlaces = 4
	if fixed, _ := strconv.Atoi(written); fixed > 0 {
		return float64(fixed)
	}
	miss := func(denominator float64) float64 {
		return math.Abs(number - math.Round(number*denominator)/denominator)
	}
	best := 1.0
	for candidate := 2.0; candidate < math.Pow10(min(len(written), maxPlaces)); candidate++ {
		if miss(candidate) < miss(best)-1e-12 {
			best = candidate
		}
	}
	return best
}
