package walk

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Matcher returns a function that reports whether an Entry's Rel matches a glob. The glob must have passed CheckGlob.
//
// An extension of three letters or more matches in any letter case, since scanners and cameras write SCAN.PDF. Shorter
// ones do not, since compilers tell .c from .C.
func Matcher(pattern string) func(rel string) bool {
	loweredPattern := lowerExtension(pattern)
	matches, matchesLowered := exactMatcher(pattern), exactMatcher(loweredPattern)
	return func(rel string) bool {
		lowered := lowerExtension(rel)
		return matches(rel) || ((lowered != rel || loweredPattern != pattern) && matchesLowered(lowered))
	}
}

func lowerExtension(name string) string {
	extension := path.Ext(name)
	if lower := strings.ToLower(extension); len(extension) >= len(".pdf") && lower != extension {
		return strings.TrimSuffix(name, extension) + lower
	}
	return name
}

func exactMatcher(pattern string) func(rel string) bool {
	// Most globs are **/ and a name, and matching the name alone spares all the backtracking.
	name, anywhere := strings.CutPrefix(pattern, "**/")
	if anywhere && !strings.Contains(name, "/") && !strings.Contains(name, "**") {
		return func(rel string) bool {
			return doublestar.MatchUnvalidated(name, rel[strings.LastIndexByte(rel, '/')+1:])
		}
	}
	return func(rel string) bool { return doublestar.MatchUnvalidated(pattern, rel) }
}

// CheckGlob returns an error for a glob that is empty, invalid, or so complex that matching could take very long.
func CheckGlob(pattern string) error {
	const (
		maxLength      = 1024
		maxGroups      = 6
		maxDoubleStars = 6
	)
	groups, doubleStars := strings.Count(pattern, "{"), strings.Count(pattern, "**")
	switch {
	case pattern == "":
		return errors.New("the pattern is empty; **/* matches every file")
	case len(pattern) > maxLength || groups > maxGroups || doubleStars > maxDoubleStars:
		return fmt.Errorf("a pattern may have %d bytes, %d {...} groups and %d of **",
			maxLength, maxGroups, maxDoubleStars)
	case !doublestar.ValidatePattern(pattern):
		return fmt.Errorf(
			"%q is not a valid glob: a [ or { is not closed; put \\ before one that is part of a name",
			pattern,
		)
	}
	return nil
}
