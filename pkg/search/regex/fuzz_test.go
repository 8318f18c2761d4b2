package regex

import (
	"bytes"
	"regexp"
	"slices"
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
		m, got := p.Matcher(t.Context()), map[int]bool{}
		defer m.Release()
		for start := range m.Lines([]byte(data)) {
			got[start] = true
		}
		flags := ""
		if ignoreCase {
			flags = "(?i)"
		}
		reference, err := regexp.Compile(flags + text)
		// In these the package follows ripgrep.
		differs := regexp.MustCompile(`\\[<>AzsSpPQ0-7]|\\b\{|&&|--|~~|\[[^\]]*\[|\(\?[a-zA-Z]*-`)
		if err != nil || differs.MatchString(text) ||
			bytes.ContainsFunc([]byte(text+data), func(r rune) bool { return r >= utf8.RuneSelf || r == '\r' }) {
			return
		}
		start := 0
		for line := range strings.Lines(data) {
			want := reference.MatchString(strings.TrimSuffix(line, "\n"))
			if got[start] != want {
				t.Fatalf("%q on %q: got %v, want %v", text, line, got[start], want)
			}
			if want && !m.MayMatch([]byte(data)) {
				t.Fatalf("%q on %q: MayMatch rules out a match", text, line)
			}
			start += len(line)
		}
	})
}

// FuzzAll holds the matches and their groups to package regexp, for patterns in which the two mean the same.
func FuzzAll(f *testing.F) {
	for _, seed := range []string{`a.*b|a`, `(a+)(b.*c)?`, `a*`, `(a.*x)?`, `(ab|a)(bc|c)?$|.`, `a.*?c|b|`, `^|a.+d`} {
		f.Add(seed, "aabaac\nabcaaxa\n\naad")
	}
	plain := regexp.MustCompile(`^[a-z.*+?|()^$]+$`)
	f.Fuzz(func(t *testing.T, text, data string) {
		p, err := Compile(Options{Text: text, Multiline: true})
		reference, referenceErr := regexp.Compile("(?m)" + text)
		if err != nil || referenceErr != nil || !plain.MatchString(text) || strings.Contains(text, "(?") {
			return
		}
		// At the end of a text that is empty or ends in a newline, only package regexp has an empty match.
		data = strings.ToValidUTF8(data, "") + "z"
		got := slices.Collect(p.All(t.Context(), []byte(data)))
		want := reference.FindAllStringSubmatchIndex(data, -1)
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%q on %q: got %v, want %v", text, data, got, want)
		}
	})
}
