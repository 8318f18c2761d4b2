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

// A Search is a glob, and where and how to match it.
type Search struct {
	Pattern, Path  string
	IncludeIgnored bool
	Page
}

type match struct {
	rel      string
	modified int64
	vendored bool
}

// Glob gives the paths that match, newest first. Those under node_modules come
// after the rest, or one install would bury a project's own files.
func (s *Service) Glob(ctx context.Context, search Search) (string, error) {
	start, pattern, err := s.globStart(search)
	if err != nil {
		return "", err
	}
	matches, skipped, err := s.match(ctx, start, pattern, search.IncludeIgnored)
	note := ""
	if err == nil && len(matches) == 0 && !strings.Contains(strings.TrimSuffix(search.Pattern, "/"), "/") &&
		!strings.HasPrefix(pattern, "**") {
		if matches, skipped, err = s.match(ctx, start, "**/"+pattern, search.IncludeIgnored); len(matches) > 0 {
			note = "\n[nothing matches in the folder itself; these match **/" + pattern + "]"
		}
	}
	if err != nil {
		return "", err
	}
	if len(matches) == 0 {
		return fmt.Sprintf("Nothing in %s matches %q%s", shown(start.Path), pattern, skipped), nil
	}

	slices.SortFunc(matches, func(a, b match) int {
		if a.vendored != b.vendored {
			return boolOrder(a.vendored)
		}
		if a.modified != b.modified {
			return cmp.Compare(b.modified, a.modified)
		}
		return strings.Compare(a.rel, b.rel)
	})
	var out strings.Builder
	search.Write(
		&out,
		len(matches),
		s.budget,
		"matches",
		func(i int) string { return shown(filepath.Join(start.Path, matches[i].rel)) },
	)
	return strings.TrimPrefix(out.String(), "\n") + note + skipped.String(), nil
}

func boolOrder(last bool) int {
	if last {
		return 1
	}
	return -1
}

// globStart moves the pattern's leading folders into the path, so that the walk starts there.
func (s *Service) globStart(search Search) (start policy.Place, pattern string, err error) {
	pattern = filepath.ToSlash(search.Pattern)
	if err := walk.CheckGlob(pattern); err != nil {
		return start, "", err
	}
	base, rest := doublestar.SplitPattern(strings.TrimSuffix(pattern, "/"))
	if strings.HasSuffix(pattern, "/") {
		rest += "/"
	}
	if _, err := policy.FullPath(base); err != nil {
		if start, err = s.folder(search.Path); err != nil || base == "." {
			return start, rest, err
		}
		base = filepath.Join(start.Path, base)
	}
	start, err = s.folder(base)
	return start, rest, err
}

// match finds files, or folders if the pattern ends in a slash.
func (s *Service) match(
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
		return match{e.Rel(), info.ModTime.UnixNano(), strings.Contains(e.Rel(), "node_modules/")}, err == nil
	})
}
