package numfmt

import (
	"math"
	"strconv"
	"strings"
	"time"
)

const secondsPerDay = 24 * 60 * 60

// isDate reports whether a number of days falls before the year 10000.
func isDate(days float64) bool {
	const lastDay = 2958465
	return days >= 0 && days < lastDay+1
}

// epoch returns the day from which a file counts. Excel takes 1900 for a leap year, so its first two months count
// from a day later than the rest.
func epoch(days float64, from1904 bool) time.Time {
	const falseLeapDay = 60
	switch {
	case from1904:
		return time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	case days < falseLeapDay:
		return time.Date(1899, time.December, 31, 0, 0, 0, 0, time.UTC)
	}
	return time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
}

// Days returns the number that a cell holds for an ISO date, with or without a time, from March 1900 on.
func Days(text string, from1904 bool) (days float64, ok bool) {
	text = strings.Replace(strings.TrimSuffix(text, "Z"), "T", " ", 1)
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02 15:04"} {
		if moment, err := time.Parse(layout, text); err == nil {
			days = float64(moment.Unix()-epoch(math.Inf(1), from1904).Unix()) / secondsPerDay
			return days, days >= 0 && epoch(days, from1904).Equal(epoch(math.Inf(1), from1904))
		}
	}
	return 0, false
}

// layouts has Go's layout for each code that has one.
var layouts = map[string]string{
	"y": "06", "yy": "06", "m": "1", "mm": "01", "mmm": "Jan", "d": "2", "dd": "02", "ddd": "Mon", "s": "5", "ss": "05",
	"am/pm": "PM", "a/p": "PM",
}

// longLayouts has the layout for the other codes that start with a letter.
var longLayouts = map[byte]string{'y': "2006", 'm': "January", 'd': "Monday", 's': "05"}

// date shows a number of days as a date or a time.
func (s *section) date(days float64, from1904 bool) string {
	const maxDecimals = 3
	perSecond := math.Pow10(min(countDigits(s.tokens), maxDecimals))
	ticks := int64(math.Round(days * secondsPerDay * perSecond))
	seconds := ticks / int64(perSecond)
	decimals := strconv.FormatInt(int64(perSecond)+ticks%int64(perSecond), 10)[1:]
	moment := time.Unix(epoch(days, from1904).Unix()+seconds, 0).UTC()
	var text strings.Builder
	for i, t := range s.tokens {
		switch {
		case t.startsWith("["):
			perUnit := map[byte]int64{'h': 60 * 60, 'm': 60, 's': 1}[t.code[1]]
			text.WriteString(padded(int(seconds/perUnit), len(t.code)-1))
		case t.startsWith("h") && s.has("a"):
			text.WriteString(padded((moment.Hour()+11)%12+1, len(t.code)))
		case t.startsWith("h"):
			text.WriteString(padded(moment.Hour(), len(t.code)))
		case s.isMinutes(i):
			text.WriteString(padded(moment.Minute(), len(t.code)))
		case layouts[t.code] != "":
			text.WriteString(moment.Format(layouts[t.code]))
		case t.startsWith("ymds"):
			text.WriteString(moment.Format(longLayouts[t.code[0]]))
		case t.startsWith(digitCodes):
			text.WriteString(decimals)
			decimals = ""
		case !t.startsWith("@"):
			text.WriteString(t.literal + t.code)
		}
	}
	return text.String()
}

// padded returns a number with two digits at least, if its code has two letters or more.
func padded(number, letters int) string {
	if letters > 1 && number < 10 {
		return "0" + strconv.Itoa(number)
	}
	return strconv.Itoa(number)
}

// isMinutes reports whether the token at an index is an m or mm that follows hours, or comes before seconds.
func (s *section) isMinutes(index int) bool {
	if code := s.tokens[index].code; code != "m" && code != "mm" {
		return false
	}
	neighbor := func(step int) string {
		for i := index + step; i >= 0 && i < len(s.tokens); i += step {
			if s.tokens[i].startsWith(dateCodes) {
				return strings.TrimPrefix(s.tokens[i].code, "[")
			}
		}
		return ""
	}
	return strings.HasPrefix(neighbor(-1), "h") || strings.HasPrefix(neighbor(1), "s")
}
