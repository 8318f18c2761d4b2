package redact

import (
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

var (
	// hunkHeading matches a hunk's first line, in which git quotes an earlier line of the file.
	hunkHeading = lazy.Regexp(`(?m)^(@@ [^@]*@@).*$`)
	// keyLine matches a line of a diff that is as long as a full line of a key, and all base64.
	keyLine = lazy.Regexp(`^[-+ ][\s"'+#]*[A-Za-z0-9+/=]{60,}(?:\\n)?[\s"',+\\]*$`)
	// keyPart matches a line of base64 of any length. Its groups are what stands before and after that.
	keyPart = lazy.Regexp(`^([-+ ][\s"'#]*)[A-Za-z0-9+/=][\s"'A-Za-z0-9+/=]*?((?:\\n)?[\s"',+\\]*)$`)
)

// KeysInDiff masks what may be the middle of a private key in a unified diff. String cannot, since a hunk need not
// have the first line by which a key is known. The result still needs String for other secrets.
func KeysInDiff(diff string) string {
	lines := strings.Split(hunkHeading().ReplaceAllString(diff, "$1"), "\n")
	wasFull := false
	for i, line := range lines {
		isFull := keyLine().MatchString(line)
		isLast := i+1 < len(lines) && endsKey(lines[i+1])
		if isFull || wasFull || isLast {
			lines[i] = keyPart().ReplaceAllString(line, "${1}"+Mask+"${2}")
		}
		wasFull = isFull
	}
	return strings.Join(lines, "\n")
}

// endsKey reports whether a line is the last one of a private key.
func endsKey(line string) bool {
	return strings.Contains(line, "-----END") && strings.Contains(line, "PRIVATE KEY-----")
}
