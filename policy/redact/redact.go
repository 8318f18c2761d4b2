// Package redact masks secrets in text that is kept or passed on: the audit
// chain, logs and findings. File text and command output never come through
// here, or a model would save the mask back.
package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mask stands where a secret was.
const Mask = "[REDACTED]"

// A rule's pattern is compiled and run only for text that holds one of its
// lower-case hints, so ordinary text costs no regular expression.
type rule struct {
	hints   []string
	pattern func() *regexp.Regexp // group 1, if any, is kept
}

func newRule(pattern string, hints ...string) rule {
	return rule{hints, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })}
}

const (
	secretName = `(?:password|passwd|passphrase|secret|token|api[_-]?key|access[_-]?key|private[_-]?key|credentials?)`
	value      = `(?:"[^"]*"|'[^']*'|[^\s"'&;]+)`
)

var nameHints = []string{"pass", "secret", "token", "key", "credential"}

var rules = []rule{
	newRule(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]+-----|$)`, "private key"),
	newRule(`\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`, "akia", "asia"),
	newRule(`\b(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|pypi-)[A-Za-z0-9_-]{20,}`, "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "npm_", "hf_", "pypi-"),
	newRule(`\b(?:sk-|[sr]k_live_|[sr]k_test_)[A-Za-z0-9_-]{20,}`, "sk-", "k_live_", "k_test_"),
	newRule(`\bxox[abeprs]-[A-Za-z0-9-]{10,}`, "xox"),
	newRule(`\bAIza[A-Za-z0-9_-]{35}`, "aiza"),
	newRule(`\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*`, "eyj"),
	newRule(`(?i)(authorization["']?\s*[:=]\s*["']?(?:basic |bearer |token )?|\bbearer )[A-Za-z0-9._~+/=-]{8,}`, "authorization", "bearer "),
	newRule(`(://[^\s/:@]*:)[^\s/]+(@)`, "://"),
	newRule(`(\s(?:-u|--user)[ =]["']?[^\s:]+:)[^\s"']+`, " -u", "--user"),
	newRule(`(?i)(`+secretName+`(?:_[a-z0-9]+)*["']?\s*[:=]\s*)`+value, nameHints...),
	newRule(`(?i)(--[a-z-]*`+secretName+` +)`+value, nameHints...),
}

// String masks the secrets in text.
func String(text string) string {
	lower := strings.ToLower(text)
	for _, r := range rules {
		if slices.ContainsFunc(r.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			text = r.pattern().ReplaceAllString(text, "${1}"+Mask+"${2}")
		}
	}
	return text
}
