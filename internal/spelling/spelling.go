// Package spelling finds the name that someone meant to type.
package spelling

import (
	"path"
	"strings"

	"github.com/agnivade/levenshtein"
)

var separators = strings.NewReplacer("_", "", "-", "")

// Key returns a name in lower case and without separators, so that READ_ONLY, readOnly and read-only are equal.
func Key(name string) string { return strings.ToLower(separators.Replace(name)) }

// Nearest returns the candidate closest to name, or "" when there are no candidates.
func Nearest(name string, candidates []string) string {
	const longestName = 100
	typed := Key(name[:min(len(name), longestName)])
	best, bestDistance := "", 0
	for _, candidate := range candidates {
		key := Key(candidate)
		distance := levenshtein.ComputeDistance(typed, key)
		if strings.Contains(typed, key) || strings.Contains(key, typed) {
			distance = min(distance, 1) // "file_path" for "path"
		}
		if best == "" || distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// Close reports whether a file name is near enough to another to be a slip for it: it differs in at most a fifth of its
// letters, or only in its extension.
func Close(name, other string) bool {
	if other == "" {
		return false
	}
	if levenshtein.ComputeDistance(Key(name), Key(other)) <= len(name)/5 {
		return true
	}
	return stem(name) != "" && stem(name) == stem(other)
}

// stem returns the Key of a file name without its extension.
func stem(name string) string { return Key(strings.TrimSuffix(name, path.Ext(name))) }

// Within reports whether so many slips turn one word into the other. Swapping two neighbours is one slip.
func Within(a, b string, slips int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	switch {
	case a == "" || b == "":
		return len(a)+len(b) <= slips
	case slips == 0:
		return false
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] && Within(a[2:], b[2:], slips-1)
	return swapped || Within(a[1:], b[1:], slips-1) || Within(a[1:], b, slips-1) || Within(a, b[1:], slips-1)
}
