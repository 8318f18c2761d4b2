package files

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A Search asks for the paths that match a glob.
type Search struct {
	// Pattern is the glob, and Path the folder at which a relative glob starts.
	Pattern, Path string
	// IncludeIgnored also searches what ignore files name.
	IncludeIgnored bool
	Page
}

// A match is a path that a glob found.
type match struct {
	rel      string // The path below the folder that was searched.
	modified int64  // The modification time, in nanoseconds.
	vendored bool   // The path lies under node_modules.
}

// Glob returns the paths that match, newest first. A bare name that matches nothing in the folder itself is looked for
// in all folders below it.
func (s *Service) Glob(ctx context.Context, search Search) (string, error) {
	start, pattern, err := s.globStart(search)
	if err != nil {
		return "", err
	}
	matches, skipped, err := s.findMatches(ctx, start, pattern, search.IncludeIgnored)
	if err != nil {
		return "", err
	}
	note := ""
	namesFolder := strings.Contains(strings.TrimSuffix(search.Pattern, "/"), "/")
	if len(matches) == 0 && !namesFolder && !strings.HasPrefix(pattern, "**") {
		matches, skipped, err = s.findMatches(ctx, start, "**/"+pattern, search.IncludeIgnored)
		if err != nil {
			return "", err
		}
		note = "\n[nothing matches in the folder itself; these match **/" + pattern + "]"
	}
	if len(matches) == 0 {
		return fmt.Sprintf("Nothing in %s matches %q%s", displayPath(start.Path), pattern, skipped), nil
	}

	slices.SortFunc(matches, compareMatches)
	var out strings.Builder
	line := func(i int) string { return displayPath(filepath.Join(start.Path, matches[i].rel)) }
	search.Write(&out, len(matches), int(s.budget), "matches", line)
	return strings.TrimPrefix(out.String(), "\n") + note + skipped.String(), nil
}

// compareMatches orders matches newest first. Those under node_modules come after the rest, or one install would bury
// a project's own files.
func compareMatches(a, b match) int {
	switch {
	case a.vendored && !b.vendored:
		return 1
	case b.vendored && !a.vendored:
		return -1
	case a.modified != b.modified:
		return cmp.Compare(b.modified, a.modified)
	}
	return strings.Compare(a.rel, b.rel)
}

// globStart returns the folder at which to start walking, and the pattern to match below it. The leading folders of
// the search's pattern become part of the start.
func (s *Service) globStart(search Search) (start policy.Place, pattern string, err error) {
	pattern = filepath.ToSlash(search.Pattern)
	if err := walk.CheckGlob(pattern); err != nil {
		return start, "", err
	}
	base, rest := doublestar.SplitPattern(strings.TrimSuffix(pattern, "/"))
	if strings.HasSuffix(pattern, "/") {
		rest += "/"
	}
	if _, err := policy.FullPath(base); err != nil { // The pattern is relative.
		start, err = s.resolveFolder(search.Path)
		if err != nil || base == "." {
			return start, rest, err
		}
		base = filepath.Join(start.Path, base)
	}
	start, err = s.resolveFolder(base)
	return start, rest, err
}

// findMatches walks from start, and returns the files that match, or the folders if the pattern ends in a slash.
func (s *Service) findMatches(
	ctx context.Context,
	start policy.Place,
	pattern string,
	includeIgnored bool,
) ([]match, walk.Skipped, error) {
	pattern, wantsFolders := strings.CutSuffix(pattern, "/")
	matches := walk.Matcher(pattern)
	options := walk.Options{
		IncludeIgnored: includeIgnored,
		WantsFile:      func(rel string) bool { return !wantsFolders && matches(rel) },
	}
	if !strings.Contains(pattern, "**") {
		options.Depth = strings.Count(pattern, "/") + 1
	}
	return walk.Collect(ctx, s.policy, start, options, func(e walk.Entry) (match, bool) {
		if e.Type.IsDir() && (!wantsFolders || !matches(e.Rel())) {
			return match{}, false
		}
		info, err := e.Dir.Stat(e.Name)
		rel := e.Rel()
		vendored := strings.Contains(rel, "node_modules/")
		return match{rel: rel, modified: info.ModTime.UnixNano(), vendored: vendored}, err == nil
	})
}
