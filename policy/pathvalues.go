package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
)

// splitPaths divides a list of paths or globs. It leaves alone the commas in
// {a,b} and the colons in C:\x and file://x.
func splitPaths(text string) []string {
	if whole, err := FullPath(text); err == nil {
		if _, err := os.Stat(whole); err == nil {
			return []string{text}
		}
	}
	var items []string
	start, depth := 0, 0
	for i, r := range text {
		switch {
		case r == '{':
			depth++
		case r == '}':
			depth = max(depth-1, 0)
		case depth > 0:
		case separatesPaths(r, text[start:i]):
			items = append(items, text[start:i])
			start = i + 1
		}
	}
	return append(items, text[start:])
}

// separatesPaths reports whether a character ends the item of a list of paths that began with before.
func separatesPaths(r rune, before string) bool {
	if r == ':' {
		return os.PathListSeparator == ':' && !continuesPath(before)
	}
	return r == ',' || r == ';' || r == '\n'
}

// continuesPath reports whether a colon after this much of an item is part of it.
func continuesPath(before string) bool {
	before = strings.ToLower(strings.TrimLeft(before, " \t\r\"'"))
	return before == "file" || hasDrive(strings.TrimPrefix(before, "file:///")+":")
}

// ParseFolder parses a full path in any spelling. It returns "" for an empty value.
func ParseFolder(value any) (string, error) {
	if Unquoted(value) == "" {
		return "", nil
	}
	return FullPath(Unquoted(value))
}

// parseFolders parses a list of full paths.
func parseFolders(value any) ([]string, error) {
	folders, err := ParseList(value, splitPaths)
	for i := 0; err == nil && i < len(folders); i++ {
		folders[i], err = ParseFolder(folders[i])
	}
	return folders, err
}

// parseAllowedPaths sets AllowedPaths and Writes. Beside paths, it accepts items such as {path: ~/notes, write: true},
// which only the config file can hold.
func parseAllowedPaths(s *Settings, value any) (err error) {
	s.Writes = nil
	items, isList := value.([]any)
	if !isList {
		s.AllowedPaths, err = parseFolders(value)
		return err
	}
	items = slices.Clone(items)
	for i, item := range items {
		fields, hasFields := item.(map[string]any)
		if !hasFields {
			continue
		}
		folder, write, err := parseFolderWithAccess(fields)
		if err != nil {
			return err
		}
		if s.Writes == nil {
			s.Writes = map[string]bool{}
		}
		items[i] = folder
		s.Writes[folder] = write
	}
	s.AllowedPaths, err = parseFolders(items)
	return err
}

// parseFolderWithAccess parses an item such as {path: ~/notes, write: true}.
func parseFolderWithAccess(fields map[string]any) (folder string, write bool, err error) {
	byKey := map[string]any{}
	for name, value := range fields {
		byKey[spelling.Key(name)] = value
	}
	if len(fields) != 2 || byKey["path"] == nil || byKey["write"] == nil {
		return "", false, errors.New("each item must be a path, or {path: PATH, write: true or false}; " +
			"put quotes around a path that holds a colon or brackets")
	}
	folder, err = FullPath(Unquoted(byKey["path"]))
	if err != nil {
		return "", false, err
	}
	write, err = ParseSwitch(byKey["write"])
	return folder, write, err
}

// leadingVariable matches the $HOME/ or %USERPROFILE%\ at the start of a path.
var leadingVariable = lazy.Regexp(`^(\$\{?[A-Za-z_]+}?|%[A-Za-z_]+%)[/\\]`)

// parseGlobs parses DENIED_PATHS. It refuses an entry that would not deny what its writer expects.
func parseGlobs(value any) ([]string, error) {
	globs, err := ParseList(value, splitPaths)
	for _, glob := range globs {
		if strings.HasPrefix(glob, "!") {
			return nil, fmt.Errorf("%q: an entry cannot start with ! to make an exception", glob)
		}
		if variable := leadingVariable().FindStringSubmatch(glob); variable != nil {
			return nil, fmt.Errorf("%q would match nothing, because %s is not expanded; use ~ or the full path", glob,
				variable[1])
		}
		if !doublestar.ValidatePattern(filepath.ToSlash(glob)) {
			return nil, fmt.Errorf("%q is not a valid glob", glob)
		}
	}
	return globs, err
}
