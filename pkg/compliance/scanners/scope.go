package scanners

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A Scope is the part of a repository that is scanned. A pattern is a path or a glob, and covers all below a match.
// With no slash before its end, it matches in any folder. With no Included patterns, everything is included.
type Scope struct {
	Included []string `json:"includedPaths,omitempty"`
	Excluded []string `json:"excludedPaths"`
}

// NewScope returns the scope for the patterns that a caller gave for the repository at root. It also excludes
// .compliance, and node_modules and dist unless an included pattern names them.
func NewScope(root string, included, excluded []string) (Scope, error) {
	included, err := cleanPatterns(root, included)
	if err != nil {
		return Scope{}, err
	}
	excluded, err = cleanPatterns(root, excluded)
	if err != nil {
		return Scope{}, err
	}
	var byDefault []string
	for _, folder := range []string{"node_modules", "dist"} {
		namesFolder := func(pattern string) bool { return slices.Contains(strings.Split(pattern, "/"), folder) }
		if !slices.ContainsFunc(included, namesFolder) {
			byDefault = append(byDefault, folder)
		}
	}
	return Scope{Included: included, Excluded: slices.Concat(byDefault, []string{".compliance"}, excluded)}, nil
}

// cleanPatterns applies cleanPattern to each pattern that is not blank.
func cleanPatterns(root string, typed []string) ([]string, error) {
	var patterns []string
	for _, text := range typed {
		text = strings.TrimSpace(text)
		if text == "" {
			continue
		}
		pattern, err := cleanPattern(root, text)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

// cleanPattern returns a pattern relative to root, with forward slashes. A single name that must match only at the top
// starts with a slash.
func cleanPattern(root, pattern string) (string, error) {
	if filepath.IsAbs(pattern) {
		if rel, err := filepath.Rel(root, policy.RealPath(pattern)); err == nil && filepath.IsLocal(rel) {
			pattern = "./" + rel
		}
	}
	pattern = strings.ReplaceAll(pattern, `\`, "/")
	isAnchored := strings.Contains(strings.TrimRight(pattern, "/"), "/")
	pattern = strings.TrimPrefix(path.Clean(pattern), "/")
	switch {
	case pattern == ".." || strings.HasPrefix(pattern, "../"):
		return "", fmt.Errorf("%q is outside the repository", pattern)
	case pattern == "." || pattern == "":
		pattern = "**"
	case isAnchored && !strings.Contains(pattern, "/"):
		pattern = "/" + pattern
	}
	return pattern, walk.CheckGlob(pattern)
}

// matches reports whether a pattern matches the path itself. It also compares the two literally, since folders such as
// [id] look like globs.
func matches(pattern, rel string) bool {
	if !strings.Contains(pattern, "/") {
		rel = path.Base(rel)
	}
	pattern = strings.TrimPrefix(pattern, "/")
	return pattern == rel || strings.ContainsAny(pattern, "*?[{") && doublestar.MatchUnvalidated(pattern, rel)
}

// covers reports whether a pattern matches the path or a folder above it.
func covers(pattern, rel string) bool {
	for ; rel != "." && rel != "/"; rel = path.Dir(rel) {
		if matches(pattern, rel) {
			return true
		}
	}
	return false
}

// Has reports whether a file is in the scope.
func (s Scope) Has(rel string) bool {
	return s.includes(rel) && !slices.ContainsFunc(s.Excluded, func(p string) bool { return covers(p, rel) })
}

// includes reports whether a path is included, taking no account of the exclusions.
func (s Scope) includes(rel string) bool {
	return s.Included == nil || slices.ContainsFunc(s.Included, func(p string) bool { return covers(p, rel) })
}

// excludesByName reports whether an exclusion matches the path itself. That is enough in a walk, which never enters an
// excluded folder.
func (s Scope) excludesByName(rel string) bool {
	return slices.ContainsFunc(s.Excluded, func(p string) bool { return matches(p, rel) })
}
