package secrets

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
)

// gitleaks runs a rule over all of any text that has its keyword, and the keywords of commonRules are in most source
// files. Each of them can match only a long token soon after a keyword, so the sieve keeps just such lines for them.
var (
	commonRules    = []string{"generic-api-key", "jwt", "vault-service-token", "twilio-api-key"}
	commonKeywords = bytes.Fields([]byte("key api auth token access cred passw secret"))
)

const (
	// keywordReach is the most bytes between a common rule's keyword and its token.
	keywordReach = 48
	// shortToken is the shortest token that a common rule matches.
	shortToken = 10
	// A token of letters alone is a secret only to the other three, which need longToken bytes.
	longToken = 26
	// Of a long line, only so many bytes around a span are kept, and the rest of a token there.
	lineReach = 128
	// gitleaks decodes base64 and hex from these lengths.
	minBase64, minHex = 16, 32
)

// A byteClass is a set of bytes.
type byteClass [256]bool

func classOf(characters string) (c byteClass) {
	for _, b := range []byte(characters) {
		c[b] = true
	}
	return c
}

const letters, digits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"

var (
	inToken     = classOf(letters + digits + `_.=+/\-`)
	onlyInWords = classOf(letters + `_.\-`)
	inBase64    = classOf(letters + digits + "_+/-")
	inHex       = classOf(digits + "abcdefABCDEF")
)

// prefixLength returns how many bytes at the start of text are in the class.
func (c *byteClass) prefixLength(text []byte) (n int) {
	for n < len(text) && c[text[n]] {
		n++
	}
	return n
}

// eachRun calls visit for each run of at least n bytes of the class. It looks from the end of each window of n bytes
// backwards, so it steps over shorter runs without reading them whole.
func (c *byteClass) eachRun(text []byte, n int, visit func(start, end int)) {
	for from := 0; from+n <= len(text); {
		at := from + n - 1
		for at >= from && c[text[at]] {
			at--
		}
		if at < from {
			at = from + c.prefixLength(text[from:])
			visit(from, at)
		}
		from = at + 1
	}
}

// A span is a range of a text's bytes.
type span struct{ start, end int }

// sieve returns the lines of text in which a common rule could match, and those which gitleaks could decode. lower is
// the same text in lower case.
func sieve(text, lower []byte) (plain, encoded []byte) {
	plainSpans, encodedSpans := suspectTokens(text, lower)
	return linesAround(plainSpans, text), linesAround(appendEscapes(encodedSpans, text), text)
}

func linesAround(spans []span, text []byte) (kept []byte) {
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	done := 0 // The text before this offset has been kept or dropped.
	for _, s := range spans {
		if s.end < done && (text[done-1] == '\n' || s.end+lineReach <= done) {
			continue
		}
		s.end = max(s.end, done)
		earliestKeyword := max(s.start-keywordReach, done)
		from := max(earliestKeyword-lineReach, done)
		from += bytes.LastIndexByte(text[from:earliestKeyword], '\n') + 1
		to := min(s.end+lineReach, len(text))
		if n := bytes.IndexByte(text[s.end:to], '\n'); n >= 0 {
			to = s.end + n + 1
		} else {
			to = min(to+inToken.prefixLength(text[to:])+1, len(text))
		}
		if from > done && !bytes.HasSuffix(kept, []byte("\n")) {
			kept = append(kept, '\n')
		}
		kept, done = append(kept, text[from:to]...), to
	}
	return kept
}

// suspectTokens returns the spans of the tokens that a common rule could match, and of those that look like encoded
// text.
func suspectTokens(text, lower []byte) (plain, encoded []span) {
	inToken.eachRun(text, shortToken, func(start, end int) {
		token := lower[start:end]
		withLead := lower[max(start-keywordReach, 0):end]
		mayBeKey := onlyInWords.prefixLength(token) < len(token) && containsAny(withLead, commonKeywords)
		if mayBeKey || len(token) >= longToken && hasTokenShape(token) {
			plain = append(plain, span{start: start, end: end})
		}
		if len(token) >= minBase64 && isEncoded(text[start:end]) { // It may hide the keyword of what follows.
			encoded = append(encoded, span{start: start, end: min(end+keywordReach, len(text))})
		}
	})
	return plain, encoded
}

// hasTokenShape reports whether a token in lower case could hold a JWT, or a token of Vault's or Twilio's.
func hasTokenShape(token []byte) bool {
	const vaultLength, twilioLength = 24, 32
	follows := func(mark string, class *byteClass, length int) bool {
		sought := []byte(mark)
		for _, rest, isFound := bytes.Cut(token, sought); isFound; _, rest, isFound = bytes.Cut(rest, sought) {
			if len(rest) >= length && class.prefixLength(rest[:length]) == length {
				return true
			}
		}
		return false
	}
	return bytes.Contains(token, []byte(".ey")) || follows("s.", &inBase64, vaultLength) ||
		follows("sk", &inHex, twilioLength)
}

// containsAny reports whether any of the words occurs in text.
func containsAny(text []byte, words [][]byte) bool {
	return slices.ContainsFunc(words, func(word []byte) bool { return bytes.Contains(text, word) })
}

// escapes are the ways to write a character in hex that gitleaks decodes.
var escapes = []struct {
	mark   string
	digits int
}{{mark: "%", digits: 2}, {mark: `\u`, digits: 4}, {mark: `\U`, digits: 4}, {mark: "U+", digits: 4}}

// appendEscapes appends a span for each escaped character in text and what follows it, since an escape may hide a
// keyword.
func appendEscapes(spans []span, text []byte) []span {
	for _, escape := range escapes {
		for at := 0; ; {
			next := bytes.Index(text[at:], []byte(escape.mark))
			if next < 0 {
				break
			}
			at += next + len(escape.mark)
			end := at + escape.digits
			if end <= len(text) && inHex.prefixLength(text[at:end]) == escape.digits && !isFormatVerb(text[at:end]) {
				spans = append(spans, span{start: at, end: min(end+keywordReach, len(text))})
			}
		}
	}
	return spans
}

// isFormatVerb reports whether an escape's digits are as in "%02x". Such a byte is no text, and gitleaks leaves it.
func isFormatVerb(digits []byte) bool { return len(digits) == 2 && digits[0] == '0' && digits[1] < '9' }

// isEncoded reports whether a token has a run that starts as the base64 or hex of text does.
func isEncoded(token []byte) (encoded bool) {
	inBase64.eachRun(token, minBase64, func(start, end int) {
		run := token[start:end]
		if n := inHex.prefixLength(run); n >= minHex {
			// Text has no byte from 0x80 up. What follows the hex is a run of its own.
			isHexOfText := run[0] < '8' && run[2] < '8' && run[4] < '8' && run[6] < '8'
			encoded = encoded || isHexOfText || isEncoded(run[n:])
			return
		}
		encoded = encoded || isBase64OfText(run[:minBase64])
	})
	return encoded
}

// isBase64OfText reports whether minBase64 bytes decode to plain ASCII, in either alphabet.
func isBase64OfText(start []byte) bool {
	// The first byte of text is under 0x80, and so has its first six bits among the first 32 digits.
	if start[0] > 'f' || start[0] < 'A' || start[0] == '_' {
		return false
	}
	isBinary := func(r rune) bool { return r < '\t' || r > '~' }
	var plain [minBase64]byte
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		n, err := encoding.Decode(plain[:], start)
		if err == nil && !strings.ContainsFunc(string(plain[:n]), isBinary) {
			return true
		}
	}
	return false
}
