package plugins

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

var (
	// complaint matches a line in which a program says that it could not use a file.
	complaint = lazy.Regexp(
		`(?im)^.*(?:EACCES|ENOENT|EPERM|EROFS|denied|no such|not permitted|read-only|cannot find).*$`,
	)
	// pathInText matches a full path. Its first group is one in quotes, and its second a bare one.
	pathInText = lazy.Regexp(`['"](/[^'"]+)['"]|(?:^|\s)(/[^\s:,'"]+)`)
)

// withHint adds to a failure of the program which path its fence has probably kept from it. That is looked for among
// some paths that it was given, and in its complaints. It goes by the spelling, and so does not tell what exists.
func (p *program) withHint(failure error, given ...string) error {
	if failure == nil || p == nil || p.isUnfenced {
		return failure
	}
	for _, line := range complaint().FindAllString(failure.Error(), 20) {
		for _, found := range pathInText().FindAllStringSubmatch(line, -1) {
			given = append(given, filepath.Clean(found[1]+found[2]))
		}
	}
	i := slices.IndexFunc(given, func(path string) bool {
		return path != p.path && p.fence.Policy().IsOutsideButNotDenied(path)
	})
	if i < 0 {
		return failure
	}
	return fmt.Errorf("%w\n[fence: %s is outside the folders of the plugin %s; the person can add a folder to its "+
		"allowedPaths or readOnlyPaths]", failure, reply.OneLine(reply.Clip(given[i], 300)), p.name)
}
