package redact

import "strings"

const spaces = " \t\r\n"

// maskAssignments masks the values that follow a secret's name, as in NAME=value, name: value and "name": "value".
func maskAssignments(text string) string {
	var masked strings.Builder
	copied := 0
	for at := 0; ; {
		next := strings.IndexAny(text[at:], ":=")
		if next < 0 {
			break
		}
		at += next
		sign := text[at:skip(text, at, ":=>")]
		name, isQuoted := nameBefore(text[copied:at])
		at += len(sign)
		named := namingOf(name)
		if named == innocent || sign == "::" {
			continue
		}
		start := skip(text, at, spaces)
		// A doubtful name at the end of a line heads a section, and a test runner prints "PASS: name".
		isProse := strings.Contains(text[at:start], "\n") || sign == ":" && name == "PASS" && !isQuoted
		if named == doubtful && (isProse || strings.HasPrefix(text[start:], "{") || isPath(text[start:])) {
			continue
		}
		value := valueAt(text[start:])
		if named.hides(strings.Trim(value, `\"'`)) {
			masked.WriteString(text[copied:start])
			masked.WriteString(Mask)
			at = start + len(value)
			copied = at
		}
	}
	if copied == 0 {
		return text
	}
	return masked.String() + text[copied:]
}

// nameBefore returns the name at the end of text.
func nameBefore(text string) (name string, isQuoted bool) {
	text = strings.TrimRight(text, spaces)
	bare := strings.TrimRight(text, `\"']`) // The bracket is that of env["NAME"].
	start := len(bare)
	for start > 0 && isNameByte(bare[start-1]) {
		start--
	}
	return bare[start:], len(bare) < len(text)
}

func isNameByte(b byte) bool {
	return b == '_' || b == '-' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}

// valueAt returns the value at the start of text, with its quotes.
func valueAt(text string) string {
	const ends = spaces + `"'&;`
	opening := 0
	for _, quote := range []string{`"`, `'`, `\"`} {
		if !strings.HasPrefix(text, quote) {
			continue
		}
		opening = len(quote)
		if end := closingQuote(text[opening:], quote); end >= 0 {
			return text[:opening+end+len(quote)]
		}
	}
	if end := strings.IndexAny(text[opening:], ends); end >= 0 {
		return text[:opening+end]
	}
	return text
}

// closingQuote returns where a quotation ends, or -1. A backslash escapes a double quote.
func closingQuote(text, quote string) int {
	if quote != `"` {
		return strings.Index(text, quote)
	}
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return strings.Index(text, quote) // The backslash was the end of a Windows path.
}
