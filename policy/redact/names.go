package redact

import (
	"slices"
	"strings"
	"unicode"
)

// A naming is how surely a name says that its value is a secret.
type naming int

const (
	// innocent is a name that says nothing of a secret.
	innocent naming = iota
	// doubtful is a name that has other uses, as in PASS=3 or PWD=/tmp. The value decides.
	doubtful
	// qualified is a secret's name with more after it, as in SECRET_PROD or token_count. Text under it is a secret.
	qualified
	// certain is a name that ends in one of secretEndings.
	certain
)

var (
	// A name that ends in one of these is a secret's, however it is spelt: PGPASSWORD, apiKey, x-api-key.
	secretEndings = []string{
		"password", "passwd", "passphrase", "secret", "token", "credential", "credentials",
		"apikey", "accesskey", "privatekey", "secretkey", "masterkey", "accountkey", "licensekey", "encryptionkey",
		"signingkey", "authkey", "sshpass", "dbpass", "pgpass", "storepass", "keypass", "rootpw", "bindpw",
		"requirepass", "masterauth",
	}
	// These count only as the last word, so that DB_PASS does, and PASSED, bypass and OLDPWD do not.
	doubtfulWords = []string{"pass", "pwd", "pw", "passcode", "auth", "cookie", "creds"}
	// These count only at the end of a variable's name in capitals, such as STRIPE_KEY.
	doubtfulSuffixes = []string{"_KEY", "_PAT", "_PIN"}
	harmlessKeys     = []string{
		"PUBLIC_KEY", "PRIMARY_KEY", "FOREIGN_KEY", "SORT_KEY", "PARTITION_KEY", "CACHE_KEY", "PROJECT_KEY",
	}
	// Every name that is not innocent holds one of these.
	nameHints = []string{"pas", "secret", "token", "cred", "key", "pw", "auth", "cookie", "_pat", "_pin"}
)

// namingOf judges how surely a name says that its value is a secret.
func namingOf(name string) naming {
	if !containsAny(strings.ToLower(name), nameHints) {
		return innocent
	}
	if endsInSecret(name) {
		return certain
	}
	for i, r := range name {
		if r == '_' && endsInSecret(name[:i]) {
			return qualified
		}
	}
	if slices.Contains(doubtfulWords, lastWord(name)) {
		return doubtful
	}
	if hasAnySuffix(name, doubtfulSuffixes) && !hasAnySuffix(name, harmlessKeys) {
		return doubtful
	}
	return innocent
}

// endsInSecret reports whether a name ends in one of secretEndings, whatever its separators and letter case.
func endsInSecret(name string) bool {
	const longestEnding = 32 // with room for separators
	joined := strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return unicode.ToLower(r)
	}, name[max(len(name)-longestEnding, 0):])
	return hasAnySuffix(joined, secretEndings)
}

// lastWord returns, in lower case, the last word of a name in snake, kebab or camel case.
func lastWord(name string) string {
	start := strings.LastIndexAny(name, "_-. ") + 1
	for i := start + 1; i < len(name); i++ {
		if unicode.IsUpper(rune(name[i])) && unicode.IsLower(rune(name[i-1])) {
			start = i
		}
	}
	return strings.ToLower(name[start:])
}

func hasAnySuffix(text string, suffixes []string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}

// hides reports whether a value under such a name is a secret.
func (n naming) hides(value string) bool {
	if n == doubtful {
		return !isSetting(value)
	}
	return n != innocent && value != ""
}

// isSetting reports whether a value is plainly a switch, a count or a path.
func isSetting(value string) bool {
	const longestCount = 3
	switches := []string{"true", "false", "yes", "no", "on", "off", "none", "null"}
	isCount := len(value) <= longestCount && strings.Trim(value, "0123456789") == ""
	return isCount || isPath(value) || slices.Contains(switches, strings.ToLower(value))
}

func isPath(value string) bool {
	return strings.HasPrefix(value, "/") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "~/")
}

// IsSecret reports whether a value is a secret by its name, which may be a variable's, a header's, a JSON member's or
// the label of a field.
func IsSecret(name, value string) bool {
	const header = "authorization"
	if len(name) >= len(header) && strings.EqualFold(name[len(name)-len(header):], header) {
		return value != ""
	}
	return namingOf(name).hides(value)
}

// Pair returns a named value with its secrets masked.
func Pair(name, value string) string {
	if IsSecret(name, value) {
		return Mask
	}
	return String(value)
}
