// Package redact masks secrets in what is kept or passed on: the audit chain, logs, the monitor, job records and
// findings. File text and command output never come through here, or a model would save the mask back.
//
// String masks text, Args an argument list, Pair a named value, and Value decoded JSON, which may hold all three.
// Known also masks the very secrets of a program's configuration. All are safe for concurrent use.
package redact

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// Mask stands where a secret was.
const Mask = "[REDACTED]"

// A shape is a secret that is known by its looks, or by the words before it. Its pattern is compiled and run only for
// text that holds one of its lower-case hints, so ordinary text costs no regular expression.
type shape struct {
	hints   []string
	pattern func() *regexp.Regexp // Groups 1 and 2, if any, are kept before and after the mask.
}

func newShape(pattern string, hints ...string) shape {
	return shape{hints: hints, pattern: lazy.Regexp(pattern)}
}

// shapes are the secrets that String looks for in any text.
var shapes = []shape{
	newShape(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]+-----|$)`, "private key"),
	newShape(`\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`, "akia", "asia"),
	newShape(`\bAIza[A-Za-z0-9_-]{35}`, "aiza"),
	newShape(`\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*`, "eyj"),
	newShape(`(?i)(authorization["']?\s*[:=]\s*["']?(?:basic |bearer |token )?|\bbearer )[A-Za-z0-9._~+/=-]{8,}`,
		"authorization", "bearer "),
	newShape(`(?i)(\bcookie["']?:[ \t]*["']?)[\w.-]+=[^\r\n"']*`, "cookie"),
	newShape(`(://[^\s/:@]*:)[^\s/]+(@)`, "://"),
	newShape(`(?i)(\b(?:identified (?:with \w+ )?by|(?:with|encrypted|login|(?:user|role) \S+) password) ')[^']*(')`,
		"identified ", "password '"),
	newShape(`(\blogin\s+\S+\s+password\s+)\S+`, "machine "), // This is a line of a .netrc file.
}

// prefixedShapes are the tokens whose prefix ends in "_" or "-".
var prefixedShapes = []shape{
	newShape(`\b(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|pypi-)[A-Za-z0-9_-]{20,}`,
		"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "npm_", "hf_", "pypi-"),
	newShape(`\b(?:sk-|[sr]k_live_|[sr]k_test_)[A-Za-z0-9_-]{20,}`, "sk-", "k_live_", "k_test_"),
	newShape(`\bxox[abeprs]-[A-Za-z0-9-]{10,}`, "xox"),
}

// String masks the secrets in text. It knows them by their looks, by a name before them, and by their place in a
// command line.
func String(text string) string {
	lower := strings.ToLower(text)
	text = maskShapes(text, lower, shapes)
	if containsAny(lower, []string{"_", "-"}) {
		text = maskShapes(text, lower, prefixedShapes)
	}
	if containsAny(lower, []string{" ", "\t", ","}) && mayHoldSecretArgument(lower) {
		text = maskCommands(text, 0)
	}
	if containsAny(lower, []string{"=", ":"}) && containsAny(lower, nameHints) {
		text = maskAssignments(text)
	}
	return text
}

// maskShapes masks the matches of each shape that has one of its hints in lower, which is the text in lower case.
func maskShapes(text, lower string, shapes []shape) string {
	for _, s := range shapes {
		if containsAny(lower, s.hints) {
			text = s.pattern().ReplaceAllString(text, "${1}"+Mask+"${2}")
		}
	}
	return text
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// Clip masks text and cuts it to limit bytes and an ellipsis. It masks well beyond the cut, so that the cut cannot
// expose half of a secret, and no further, so that a long text costs no more.
func Clip(text string, limit int) string {
	const minLookAhead = 4 << 10
	looked := prefix(text, limit+max(limit, minLookAhead))
	masked := String(looked)
	if len(masked) <= limit && len(looked) == len(text) {
		return masked
	}
	return prefix(masked, limit) + "…"
}

// prefix returns at most limit bytes of text, and splits no character.
func prefix(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for back := 1; back < utf8.UTFMax && limit > 0 && !utf8.RuneStart(text[limit]); back++ {
		limit--
	}
	return text[:limit]
}
