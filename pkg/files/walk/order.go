package walk

import (
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// ComparePaths orders paths with forward slashes name by name, so that a folder's files stay together.
func ComparePaths(a, b string) int {
	same, _ := textfile.CommonEnds(a, b)
	switch {
	case same == len(a) || same == len(b):
	case a[same] == '/':
		return -1
	case b[same] == '/':
		return 1
	}
	return strings.Compare(a[same:], b[same:])
}
