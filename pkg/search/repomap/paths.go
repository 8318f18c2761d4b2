package repomap

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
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

// comparePaths orders paths with slashes as a tree is listed, so that a folder's content follows it directly.
func comparePaths(a, b string) int {
	same, _ := textfile.CommonEnds(a, b)
	if same < len(a) && same < len(b) {
		if a[same] == '/' {
			return -1
		}
		if b[same] == '/' {
			return 1
		}
	}
	return strings.Compare(a[same:], b[same:])
}
