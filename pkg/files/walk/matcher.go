package walk

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Matcher gives a test of an Entry's Rel against a valid glob.
func Matcher(pattern string) func(rel string) bool {
	// Most globs are **/ and a name, and matching the name alone spares all the backtracking.
	if name, anywhere := strings.CutPrefix(
		pattern,
		"**/",
	); anywhere && !strings.Contains(name, "/") &&
		!strings.Contains(name, "**") {
		return func(rel string) bool {
			return doublestar.MatchUnvalidated(name, rel[strings.LastIndexByte(rel, '/')+1:])
		}
	}
	return func(rel string) bool { return doublestar.MatchUnvalidated(pattern, rel) }
}

// CheckGlob bounds the backtracking that a pattern can cause.
func CheckGlob(pattern string) error {
	const longest, mostGroups, mostDeep = 1024, 6, 6
	switch {
	case pattern == "":
		return errors.New("the pattern is empty; **/* matches every file")
	case len(pattern) > longest || strings.Count(pattern, "{") > mostGroups || strings.Count(pattern, "**") > mostDeep:
		return fmt.Errorf("a pattern may have %d bytes, %d {...} groups and %d of **", longest, mostGroups, mostDeep)
	case !doublestar.ValidatePattern(pattern):
		return fmt.Errorf(
			"%q is not a valid glob: a [ or { is not closed; put \\ before one that is part of a name",
			pattern,
		)
	}
	return nil
}
