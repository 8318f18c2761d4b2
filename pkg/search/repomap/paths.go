package repomap

import (
	"path/filepath"
	"slices"
	"strings"
)

// HasFolder reports whether any part of a path is one of the names.
func HasFolder(path string, names ...string) bool {
	for part := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		if slices.Contains(names, part) {
			return true
		}
	}
	return false
}

// IsVendored reports whether a file is in a folder of other people's code.
func IsVendored(path string) bool {
	return HasFolder(path, "vendor", "node_modules", "third_party", "site-packages")
}

// IsSecondary reports whether a file is a test, an example or other people's code.
func IsSecondary(path string) bool {
	name := filepath.Base(path)
	hasTestName := strings.HasPrefix(name, "test_") || strings.Contains(name, "_test.") ||
		strings.Contains(name, ".test.") || strings.Contains(name, ".spec.")
	return hasTestName || IsVendored(path) || HasFolder(path, "test", "tests", "__tests__", "testdata", "examples")
}
