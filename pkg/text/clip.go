// Package text reads and edits file text without disturbing the bytes around it.
//
// Decode gives a file's text with its Encoding, Replace edits it, and
// Encoding.Encode gives the bytes back.
package text

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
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

// CommonEnds gives how many bytes a and b share at the start, and then at the end.
func CommonEnds[S ~string | ~[]byte](a, b S) (prefix, suffix int) {
	const stride = 256 // comparing blocks is many times faster than comparing bytes
	shorter := min(len(a), len(b))
	for prefix+stride <= shorter && string(a[prefix:prefix+stride]) == string(b[prefix:prefix+stride]) {
		prefix += stride
	}
	for prefix < shorter && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix+suffix+stride <= shorter && string(a[len(a)-suffix-stride:len(a)-suffix]) == string(b[len(b)-suffix-stride:len(b)-suffix]) {
		suffix += stride
	}
	for prefix+suffix < shorter && a[len(a)-suffix-1] == b[len(b)-suffix-1] {
		suffix++
	}
	return prefix, suffix
}

// Count gives a number with its noun, such as "1 file" or "2 files".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// LazyPattern compiles a regular expression on first use, so that it costs a program's start nothing.
func LazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
