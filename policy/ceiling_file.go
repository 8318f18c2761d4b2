package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
)

// ceilingVersion is the format of the managed policy. A file without one is version 1.
const ceilingVersion = 1

// LoadCeiling returns the managed policy, or nil if this machine has none. No variable moves its file, since the person
// could set that.
func LoadCeiling() (*Ceiling, error) { return readCeiling(CeilingFile()) }

func readCeiling(path string) (*Ceiling, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil //nolint:nilnil // A nil *Ceiling is one that limits nothing.
	}
	c := &Ceiling{Path: path}
	data, err := os.ReadFile(path)
	for _, place := range []string{filepath.Dir(path), filepath.Dir(RealPath(path)), path} {
		if err == nil && !isAdministrators(place) {
			err = fmt.Errorf("someone other than an administrator can change %s", place)
		}
	}
	if err == nil {
		err = c.parse(data)
	}
	if err != nil {
		return nil, fmt.Errorf("your organisation's managed policy (%s) is broken, so nothing is allowed until an "+
			"administrator mends it: %w", path, err)
	}
	return c, nil
}

// parse fills the ceiling in from its file. Whatever could be a slip is an error, since that might allow more.
func (c *Ceiling) parse(data []byte) error {
	document, err := parseYAML(data)
	if err != nil {
		return err
	}
	if len(document) == 0 {
		return errors.New("it is empty")
	}
	parsers := map[string]func(any) error{
		"version": func(value any) error {
			if Unquoted(value) != Unquoted(ceilingVersion) {
				return fmt.Errorf("this Drawbridge reads version %d; upgrade Drawbridge", ceilingVersion)
			}
			return nil
		},
		"folders":      limit(&c.folders, parseManagedFolders),
		"hosts":        limit(&c.hosts, ParseHosts),
		"bridges":      limit(&c.bridges, parseBridges),
		"plugins":      limit(&c.plugins, parsePlugins),
		"lift":         limit(&c.lift, parseLifted),
		"deniedPaths":  limit(&c.deniedPaths, parseManagedGlobs),
		"unfenced":     into(&c.unfenced, ParseSwitch),
		"sandboxOff":   into(&c.sandboxOff, ParseSwitch),
		"otlpEndpoint": into(&c.otlpEndpoint, ParseText),
	}
	known := slices.Sorted(maps.Keys(parsers))
	for _, typed := range slices.Sorted(maps.Keys(document)) {
		key := spelling.Nearest(typed, known)
		switch {
		case spelling.Key(key) != spelling.Key(typed):
			return fmt.Errorf("there is no key %q; the nearest is %q", typed, key)
		case parsers[key] == nil:
			return fmt.Errorf("%s is set twice", key)
		case document[typed] == nil:
			return fmt.Errorf("%s is empty, which could mean all or none; remove it, or write []", key)
		}
		if err := parsers[key](document[typed]); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		delete(parsers, key)
	}
	return nil
}

// into returns a function that stores the result of a parser in a field.
func into[T any](field *T, parse func(any) (T, error)) func(any) error {
	return func(value any) (err error) {
		*field, err = parse(value)
		return err
	}
}

// limit is into for a list, which is then not nil even if it is empty.
func limit[List ~[]T, T any](field *List, parse func(any) (List, error)) func(any) error {
	return into(field, func(value any) (List, error) {
		items, err := parse(value)
		return append(List{}, items...), err
	})
}

// accountHome returns the home folder as the system knows it. HOME would not do, since the person can set that.
func accountHome() string {
	account, err := user.Current()
	if err != nil {
		return ""
	}
	return account.HomeDir
}

// parseManagedFolders returns full paths in which only those links are followed that the person cannot have made.
func parseManagedFolders(value any) ([]string, error) {
	folders, err := ParseList(value, splitPaths)
	h := thisHost()
	h.home = accountHome()
	for i := 0; i < len(folders) && err == nil; i++ {
		if folders[i], err = h.absolute(folders[i], ""); err == nil {
			folders[i] = followAdministratorsLinks(folders[i])
		}
	}
	return folders, err
}

func followAdministratorsLinks(path string) string {
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	parent = followAdministratorsLinks(parent)
	path = filepath.Join(parent, filepath.Base(path))
	if isAdministrators(parent) {
		return RealPath(path)
	}
	return path
}

// parseManagedGlobs returns denied paths. One that starts with ~ holds in the account's home folder as well as in HOME.
func parseManagedGlobs(value any) ([]string, error) {
	globs, err := parseGlobs(value)
	for _, glob := range globs {
		if rest, isAtHome := strings.CutPrefix(glob, "~"); isAtHome && accountHome() != "" {
			globs = append(globs, filepath.ToSlash(accountHome())+rest)
		}
	}
	return globs, err
}

// parsePlugins returns the words of each command line or address.
func parsePlugins(value any) (plugins [][]string, err error) {
	entries, err := ParseList(value, func(text string) []string { return []string{text} })
	for _, entry := range entries {
		words, err := SplitCommand(entry)
		if strings.HasPrefix(entry, "http://") || strings.HasPrefix(entry, "https://") {
			words, err = []string{entry}, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%q is not one command or an address", entry)
		}
		plugins = append(plugins, words)
	}
	return plugins, err
}
