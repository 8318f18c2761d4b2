package reply

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// OneLine quotes a name that could pass for several lines, or drive a terminal.
func OneLine(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name) {
		return strconv.Quote(name)
	}
	return name
}

// Prefix gives at most limit bytes of s, and splits no character.
func Prefix[S ~string | ~[]byte](s S, limit int) S {
	if len(s) <= limit {
		return s
	}
	for back := 0; limit > 0 && back < utf8.UTFMax-1 && !utf8.RuneStart(s[limit]); back++ {
		limit--
	}
	return s[:limit]
}

// Clip is Prefix with an ellipsis where something was cut.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return Prefix(s, limit) + "…"
}

// Count gives a number with its noun, such as "1 file" or "2 files".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
