package walk

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Matcher gives a test of an Entry's Rel against a valid glob.
func Matcher(pattern string) func(rel string) bool {
	// Most globs are **/ and a name, and matching the name alone spares all the backtracking.
	if name, anywhere := strings.CutPrefix(pattern, "**/"); anywhere && !strings.Contains(name, "/") && !strings.Contains(name, "**") {
		return func(rel string) bool {
			return doublestar.MatchUnvalidated(name, rel[strings.LastIndexByte(rel, '/')+1:])
		}
	}
	return func(rel string) bool { return doublestar.MatchUnvalidated(pattern, rel) }
}
