package main

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
)

// gitleaks runs a rule over all of any text that has its keyword, and these rules' keywords are in most source files.
// Each can match only a long token at most reach bytes after its keyword, so the sieve keeps just such lines for them.
var (
	commonRules    = []string{"generic-api-key", "jwt", "vault-service-token", "twilio-api-key"}
	commonKeywords = bytes.Fields([]byte("key api auth token access cred passw secret"))
	tokenStarts    = bytes.Fields([]byte("s. ey sk"))
)

const (
	reach = 48
	// A token of letters alone is a secret only to the rules of tokenStarts, whose shortest is longToken.
	shortToken, longToken = 10, 26
	// gitleaks decodes base64 and hex from these lengths.
	shortestBase64, shortestHex = 16, 32
)

type class [256]bool

func classOf(characters string) (c class) {
	for _, b := range []byte(characters) {
		c[b] = true
	}
	return c
}

const letters, digits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"

var (
	inToken  = classOf(letters + digits + `_.=+/\-`)
	inBase64 = classOf(letters + digits + "_+/-")
	inHex    = classOf(digits + "abcdefABCDEF")
)

func (c *class) span(text []byte) (n int) {
	for n < len(text) && c[text[n]] {
		n++
	}
	return n
}

// runs calls do for each run of at least n bytes of the class. It steps over shorter ones without reading them whole.
func (c *class) runs(text []byte, n int, do func(start, end int)) {
	for from := 0; from+n <= len(text); {
		at := from + n - 1
		for at >= from && c[text[at]] {
			at--
		}
		if at < from {
			at = from + c.span(text[from:])
			do(from, at)
		}
		from = at + 1
	}
}

// sieve gives the lines in which a common rule could match, or which gitleaks could decode.
func sieve(text, lower []byte) (kept []byte) {
	var spans [][2]int
	holds := func(part []byte, words [][]byte) bool {
		return slices.ContainsFunc(words, func(word []byte) bool { return bytes.Contains(part, word) })
	}
	inToken.runs(text, shortToken, func(start, end int) {
		token := lower[start:end]
		if bytes.ContainsAny(token, digits+"=+/") && holds(lower[max(start-reach, 0):end], commonKeywords) ||
			len(token) >= longToken && holds(token, tokenStarts) {
			spans = append(spans, [2]int{start, end})
		}
		if isEncoded(text[start:end]) { // it may hide the keyword of what follows
			spans = append(spans, [2]int{start, min(end+reach, len(text))})
		}
	})
	for _, escape := range []struct {
		mark   string
		digits int
	}{{"%", 2}, {`\u`, 4}, {`\U`, 4}, {"U+", 4}} {
		for at := 0; ; {
			next := bytes.Index(text[at:], []byte(escape.mark))
			if at += next + len(escape.mark); next < 0 {
				break
			} else if inHex.span(text[at:min(at+escape.digits, len(text))]) == escape.digits {
				spans = append(spans, [2]int{at, min(at+escape.digits+reach, len(text))})
			}
		}
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return a[0] - b[0] })
	done := 0
	for _, span := range spans {
		if span[1] < done {
			continue
		}
		start, end := done+bytes.LastIndexByte(text[done:max(span[0]-reach, done)], '\n')+1, len(text)
		if n := bytes.IndexByte(text[span[1]:], '\n'); n >= 0 {
			end = span[1] + n + 1
		}
		kept, done = append(kept, text[start:end]...), end
	}
	return kept
}

// isEncoded reports whether a token has a part that starts as base64 or hex of text does.
func isEncoded(token []byte) (encoded bool) {
	inBase64.runs(token, shortestBase64, func(start, end int) {
		part := token[start:end]
		if n := inHex.span(part); n >= shortestHex {
			// Text has no byte from 0x80 up. What follows the hex is a run of its own.
			encoded = encoded || part[0] < '8' && part[2] < '8' && part[4] < '8' && part[6] < '8' || isEncoded(part[n:])
			return
		}
		var plain [shortestBase64]byte
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			n, err := encoding.Decode(plain[:], part[:shortestBase64])
			encoded = encoded ||
				err == nil && !strings.ContainsFunc(string(plain[:n]), func(r rune) bool { return r < '\t' || r > '~' })
		}
	})
	return encoded
}
