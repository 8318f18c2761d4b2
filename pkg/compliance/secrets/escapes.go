package secrets

import (
	"bytes"
	"slices"
	"strings"

	"github.com/zricethezav/gitleaks/v8/report"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// escape matches what JSON, notebooks, string literals and markup make of the quotes and the spaces around a secret, however
// often they have escaped it. gitleaks itself undoes only encodings of the secret.
var escape = lazy.Regexp(`\\+["'/nrt]|&(?:amp;)*(?:quot|apos|#0?3[49]|#x2[27]);`)

func unescape(text []byte) []byte {
	return escape().ReplaceAllFunc(text, func(escaped []byte) []byte {
		switch escaped[len(escaped)-1] {
		case ';':
			return []byte(`"`)
		case 'n', 'r', 't': // A line break would change the numbers of the lines.
			return []byte(" ")
		}
		return escaped[len(escaped)-1:]
	})
}

// unescapedLines returns a text in which the lines that have escapes are unescaped, and all others are empty. It returns
// nil if there are none.
func unescapedLines(text []byte) (lines []byte) {
	for done, next := 0, 0; ; {
		i := bytes.IndexAny(text[next:], `\&`)
		if i < 0 {
			return lines
		}
		at := next + i
		if next = at + 1; text[at] == '&' && !mayStartEntity(text[next:]) {
			continue
		}
		start := bytes.LastIndexByte(text[:at], '\n') + 1
		line, _, _ := bytes.Cut(text[start:], []byte("\n"))
		next = start + len(line)
		if plain := unescape(line); len(plain) < len(line) {
			lines = append(lines, bytes.Repeat([]byte("\n"), bytes.Count(text[done:start], []byte("\n")))...)
			lines, done = append(lines, plain...), next
		}
	}
}

func mayStartEntity(rest []byte) bool {
	return slices.ContainsFunc([]string{"quot;", "apos;", "amp;", "#"}, func(start string) bool {
		return len(rest) >= len(start) && string(rest[:len(start)]) == start
	})
}

// withEscaped returns what detect finds in a text, and after that what it finds only once the text is unescaped.
func withEscaped(text fragment, unescaped []byte, detect func(fragment) []report.Finding) []report.Finding {
	found := detect(text)
	if unescaped == nil {
		return found
	}
	plainByLine := map[int][]string{}
	for _, f := range found {
		plainByLine[f.StartLine] = append(plainByLine[f.StartLine], string(unescape([]byte(f.Secret))))
	}
	text.Raw = string(unescaped) + "\n"
	for _, f := range detect(text) {
		isSame := func(known string) bool { return strings.Contains(known, f.Secret) || strings.Contains(f.Secret, known) }
		if !slices.ContainsFunc(plainByLine[f.StartLine], isSame) {
			found = append(found, f)
		}
	}
	return found
}
