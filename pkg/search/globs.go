package search

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
)

type glob struct {
	matches                func(rel string) bool
	negated, onlyForFolder bool
}

// globOptions follows ripgrep: a glob with no slash matches a name at any depth, ! leaves out, and the last that matches decides.
func globOptions(typed string) (options walk.Options, err error) {
	var globs []glob
	anyWanted, allName := false, true
	for _, text := range splitGlobs(filepath.ToSlash(typed)) {
		var g glob
		text, g.negated = strings.CutPrefix(text, "!")
		if text, g.onlyForFolder = strings.CutSuffix(text, "/"); !strings.Contains(text, "/") {
			text = "**/" + text
		}
		if text = strings.TrimPrefix(strings.TrimPrefix(text, "./"), "/"); g.onlyForFolder && !g.negated {
			text, g.onlyForFolder = text+"/**", false
		}
		if err := walk.CheckGlob(text); err != nil {
			return options, err
		}
		if g.matches = walk.Matcher(text); !g.negated {
			anyWanted, allName = true, allName && strings.Trim(path.Base(text), "*") != ""
		}
		globs = append(globs, g)
	}
	if globs == nil {
		return options, nil
	}
	keeps := func(rel string, isFolder bool) bool {
		for _, g := range slices.Backward(globs) {
			if (isFolder || !g.onlyForFolder) && g.matches(rel) {
				return !g.negated
			}
		}
		return isFolder || !anyWanted
	}
	options.WantsFile = func(rel string) bool { return keeps(rel, false) }
	options.SkipsFolder = func(rel string) bool { return !keeps(rel, true) }
	options.WantsIgnoredFiles = anyWanted && allName // whoever asks for *.log wants them, ignored or not
	return options, nil
}

func splitGlobs(typed string) (globs []string) {
	start, depth := 0, 0
	for i, r := range typed + "," {
		switch {
		case r == '{' || r == '[':
			depth++
		case r == '}' || r == ']':
			depth--
		case (r == ',' && depth <= 0) || i == len(typed):
			globs, start = append(globs, strings.TrimSpace(typed[start:i])), i+1
		}
	}
	return slices.DeleteFunc(globs, func(glob string) bool { return glob == "" })
}
