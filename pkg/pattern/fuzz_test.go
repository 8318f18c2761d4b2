package pattern

import (
	"bytes"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzLines holds the DFA to package regexp, where the two mean the same.
func FuzzLines(f *testing.F) {
	for _, seed := range []string{`a+b`, `^(x|yz)*$`, `[^a-c]{2,3}d`, `\bfoo\b`, `a.c|$`, `(?i)k\d`, `a?`} {
		f.Add(seed, "aab\nxyz\n\nfoo abc\nK9 zzd", false)
	}
	f.Fuzz(func(t *testing.T, text, data string, ignoreCase bool) {
		p, err := Compile(Options{Text: text, IgnoreCase: ignoreCase})
		if err != nil {
			return
		}
		m, got := p.Matcher(), map[int]bool{}
		defer m.Release()
		for start := range m.Lines([]byte(data)) {
			got[start] = true
		}
		reference, err := regexp.Compile(map[bool]string{true: "(?i)"}[ignoreCase] + text)
		differs := regexp.MustCompile(`\\[<>AzsSpPQ0-7]|\\b\{|&&|--|~~|\[[^\]]*\[|\(\?[a-zA-Z]*-`) // these follow ripgrep
		if err != nil || differs.MatchString(text) || bytes.ContainsFunc([]byte(text+data), func(r rune) bool { return r >= utf8.RuneSelf || r == '\r' }) {
			return
		}
		start := 0
		for line := range strings.Lines(data) {
			if want := reference.MatchString(strings.TrimSuffix(line, "\n")); got[start] != want || want && !m.MayMatch([]byte(data)) {
				t.Fatalf("%q on %q: got %v", text, line, got[start])
			}
			start += len(line)
		}
	})
}
