package redact

import "strings"

var (
	hunkHeading = lazyPattern(`(?m)^(@@ [^@]*@@).*$`)
	keyLine     = lazyPattern(`^[-+ ][\s"'+#]*[A-Za-z0-9+/=]{60,}(?:\\n)?[\s"',+\\]*$`)
	keyPart     = lazyPattern(`^([-+ ][\s"'#]*)[A-Za-z0-9+/=][\s"'A-Za-z0-9+/=]*?((?:\\n)?[\s"',+\\]*)$`)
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

func endsKey(line string) bool {
	return strings.Contains(line, "-----END") && strings.Contains(line, "PRIVATE KEY-----")
}
