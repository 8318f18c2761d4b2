package secrets

import (
	"bytes"
	"slices"
	"strings"

	"github.com/zricethezav/gitleaks/v8/report"
)

// entities are the ways in which markup writes a quote.
var entities = bytes.Fields([]byte("&quot; &apos; &#34; &#39; &#034; &#039; &#x22; &#x27; &amp;quot;"))

// escapeAt returns the length of the escape with which a text starts, or 0, and what it stands for. These are what
// JSON, notebooks, string literals and markup make of the quotes and spaces around a secret, however often they have
// escaped it. gitleaks itself undoes only encodings of the secret.
func escapeAt(text []byte) (length int, plain byte) {
	if text[0] == '&' {
		for _, entity := range entities {
			if bytes.HasPrefix(text, entity) {
				return len(entity), '"'
			}
		}
		return 0, 0
	}
	const maxBackslashes = 16
	for length < min(len(text)-1, maxBackslashes) && text[length] == '\\' {
		length++
	}
	switch c := text[length]; {
	case length > 0 && (c == '"' || c == '\'' || c == '/'):
		return length + 1, c
	case length > 0 && (c == 'n' || c == 'r' || c == 't'): // A line break would change the numbers of the lines.
		return length + 1, ' '
	}
	return 0, 0
}

func appendUnescaped(plain, text []byte) []byte {
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '\\' || c == '&' {
			if length, meant := escapeAt(text[i:]); length > 0 {
				i, c = i+length-1, meant
			}
		}
		plain = append(plain, c)
	}
	return plain
}

// unescapedLines returns a text in which the lines that have escapes are unescaped, and all others are empty. It
// returns nil if there are none.
func unescapedLines(text []byte) (lines []byte) {
	var starts []int
	for _, mark := range []byte(`\&`) {
		for at := 0; ; at++ {
			next := bytes.IndexByte(text[at:], mark)
			if next < 0 {
				break
			}
			at += next
			if length, _ := escapeAt(text[at:]); length > 0 {
				starts = append(starts, at)
			}
		}
	}
	slices.Sort(starts)
	done := 0
	for _, at := range starts {
		if at < done {
			continue
		}
		start := done + bytes.LastIndexByte(text[done:at], '\n') + 1
		line, _, _ := bytes.Cut(text[start:], []byte("\n"))
		lines = append(lines, bytes.Repeat([]byte("\n"), bytes.Count(text[done:start], []byte("\n")))...)
		lines, done = appendUnescaped(lines, line), start+len(line)
	}
	return lines
}

// withEscaped returns what detect finds in a text, and after that what it finds only once the text is unescaped.
func withEscaped(text fragment, unescaped []byte, detect func(fragment) []report.Finding) []report.Finding {
	found := detect(text)
	if unescaped == nil {
		return found
	}
	plainByLine := map[int][]string{}
	for _, f := range found {
		plainByLine[f.StartLine] = append(plainByLine[f.StartLine], string(appendUnescaped(nil, []byte(f.Secret))))
	}
	text.Raw = string(unescaped) + "\n"
	for _, f := range detect(text) {
		isSame := func(known string) bool {
			return strings.Contains(known, f.Secret) || strings.Contains(f.Secret, known)
		}
		if !slices.ContainsFunc(plainByLine[f.StartLine], isSame) {
			found = append(found, f)
		}
	}
	return found
}
