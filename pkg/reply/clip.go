package reply

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// OneLine returns a name as it is, or quoted if it could pass for several lines or drive a terminal.
func OneLine(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name) {
		return strconv.Quote(name)
	}
	return name
}

// Prefix returns at most the first limit bytes of s, and splits no UTF-8 character.
func Prefix[S ~string | ~[]byte](s S, limit int) S {
	if len(s) <= limit {
		return s
	}
	for back := 0; limit > 0 && back < utf8.UTFMax-1 && !utf8.RuneStart(s[limit]); back++ {
		limit--
	}
	return s[:limit]
}

// Clip returns s if it has at most limit bytes, and otherwise its Prefix followed by an ellipsis.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return Prefix(s, limit) + "…"
}

// Count returns a number with its noun, such as "1 file" or "2 files". The noun's plural must end in a plain s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
