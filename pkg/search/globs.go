package search

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
)

// A glob is one of a search's patterns for paths.
type glob struct {
	matches func(rel string) bool
	// negated says that it leaves out what it matches, and onlyForFolder that it matches no file.
	negated, onlyForFolder bool
	// picksByName says that its last part is more than stars, as in *.log but not in src/**.
	picksByName bool
}

// parseGlob reads one glob as ripgrep does: one with no slash matches a name at any depth, a ! before it leaves out,
// and a slash after it means a folder.
func parseGlob(text string) (g glob, err error) {
	text, g.negated = strings.CutPrefix(text, "!")
	text, endsInSlash := strings.CutSuffix(text, "/")
	if !strings.Contains(text, "/") {
		text = "**/" + text
	}
	text = strings.TrimPrefix(strings.TrimPrefix(text, "./"), "/")
	if endsInSlash && !g.negated {
		text += "/**"
	}
	if err := walk.CheckGlob(text); err != nil {
		return glob{}, err
	}
	g.matches = walk.Matcher(text)
	g.onlyForFolder = endsInSlash && g.negated
	g.picksByName = strings.Trim(path.Base(text), "*") != ""
	return g, nil
}

// globOptions returns the walk's options for globs with commas between them. The last glob that matches a path decides.
// A file that none matches is searched only if all the globs are negated.
func globOptions(list string) (options walk.Options, err error) {
	var globs []glob
	for _, text := range splitGlobs(filepath.ToSlash(list)) {
		g, err := parseGlob(text)
		if err != nil {
			return options, err
		}
		globs = append(globs, g)
	}
	if globs == nil {
		return options, nil
	}
	includesAny := slices.ContainsFunc(globs, func(g glob) bool { return !g.negated })
	includesWholeFolder := slices.ContainsFunc(globs, func(g glob) bool { return !g.negated && !g.picksByName })
	keeps := func(rel string, isFolder bool) bool {
		for _, g := range slices.Backward(globs) {
			if (isFolder || !g.onlyForFolder) && g.matches(rel) {
				return !g.negated
			}
		}
		return isFolder || !includesAny
	}
	options.WantsFile = func(rel string) bool { return keeps(rel, false) }
	options.SkipsFolder = func(rel string) bool { return !keeps(rel, true) }
	// Whoever asks for *.log wants those files, ignored or not.
	options.WantsIgnoredFiles = includesAny && !includesWholeFolder
	return options, nil
}

// splitGlobs splits a list at the commas that are outside braces and brackets, and drops the empty parts.
func splitGlobs(list string) (globs []string) {
	start, depth := 0, 0
	for i, r := range list {
		switch {
		case r == '{' || r == '[':
			depth++
		case r == '}' || r == ']':
			depth--
		case r == ',' && depth <= 0:
			globs = append(globs, strings.TrimSpace(list[start:i]))
			start = i + 1
		}
	}
	globs = append(globs, strings.TrimSpace(list[start:]))
	return slices.DeleteFunc(globs, func(glob string) bool { return glob == "" })
}
