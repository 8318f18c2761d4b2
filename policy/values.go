package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/docker/go-units"
	"github.com/mattn/go-shellwords"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
)

// MinUndoDays is how long a change can be undone, whatever the settings say.
const MinUndoDays = 7

// Word gives a value as typed, less the spaces and quotes that people leave around it.
func Word(value any) string {
	text := strings.TrimSpace(fmt.Sprint(value))
	for _, quote := range []string{`"`, `'`} {
		if strings.Count(text, quote) == 2 && strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			return text[1 : len(text)-1]
		}
	}
	return text
}

// ParseSwitch takes true, yes, on, 1 and their opposites.
func ParseSwitch(value any) (bool, error) {
	switch strings.ToLower(Word(value)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", Word(value))
}

// OneOf returns the parser of a setting that has one of these values, in any letter case.
func OneOf(choices ...string) func(any) (string, error) {
	return func(value any) (string, error) {
		if choice := strings.ToLower(Word(value)); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("%q is not one of %s", Word(value), strings.Join(choices, ", "))
	}
}

// ParseSize takes bytes, or a size with a unit.
func ParseSize(value any) (int64, error) {
	size, err := units.RAMInBytes(Word(value))
	if err != nil || size <= 0 {
		return 0, fmt.Errorf("%q is not a size such as 1048576 or 64MB", Word(value))
	}
	return size, nil
}

func parseMemory(value any) (int64, error) {
	const least = 16 << 20
	if strings.EqualFold(Word(value), "auto") {
		return 0, nil
	}
	size, err := ParseSize(value)
	if err == nil && size < least {
		err = fmt.Errorf("%q is too little for any command; give a unit, as in 4GB", Word(value))
	}
	return size, err
}

func parseUndoDays(value any) (int, error) {
	const century = 36500
	days, err := strconv.Atoi(Word(value))
	if err != nil || days < MinUndoDays {
		return 0, fmt.Errorf("%q is not a number of days, %d or more", Word(value), MinUndoDays)
	}
	return min(days, century), nil
}

var longUnits = strings.NewReplacer(" ", "", "minutes", "m", "minute", "m", "mins", "m", "min", "m",
	"seconds", "s", "second", "s", "secs", "s", "sec", "s", "hours", "h", "hour", "h")

// ParseText takes any text.
func ParseText(value any) (string, error) { return Word(value), nil }

// IsLoopback goes by a host's spelling alone, since a name can be made to lead anywhere.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// ParseDuration takes milliseconds, or a time with a unit.
func ParseDuration(value any) (time.Duration, error) {
	text := longUnits.Replace(strings.ToLower(Word(value)))
	if _, err := strconv.ParseUint(text, 10, 64); err == nil {
		text += "ms"
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration <= 0 {
		return 0, fmt.Errorf("%q is not a time such as 30000 (milliseconds), 30s or 10m", Word(value))
	}
	return duration, nil
}

func parseLogLevel(value any) (slog.Level, error) {
	levels := map[string]slog.Level{
		"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "warning": slog.LevelWarn,
		"error": slog.LevelError, "off": math.MaxInt32,
	}
	level, known := levels[strings.ToLower(Word(value))]
	if !known {
		return 0, fmt.Errorf("%q is not one of debug, info, warn, error, off", Word(value))
	}
	return level, nil
}

// ParseList takes a YAML list, a JSON list in a string, or a string for split to divide.
func ParseList(value any, split func(string) []string) ([]string, error) {
	var items []string
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			switch item.(type) {
			case nil:
			case map[string]any, []any:
				return nil, errors.New(
					"each item must be plain text; put quotes around one that holds a colon or brackets",
				)
			default:
				items = append(items, fmt.Sprint(item))
			}
		}
	case map[string]any:
		return nil, errors.New("must be a list")
	default:
		text := Word(value)
		if start := strings.Join(
			strings.Fields(text),
			"",
		); start != "[]" && !strings.HasPrefix(start, `["`) &&
			!strings.HasPrefix(start, `['`) {
			items = split(text)
		} else if err := json.Unmarshal(
			[]byte(text),
			&items,
		); err != nil {
			return nil, fmt.Errorf("it is not a JSON list of strings: %w", err)
		}
	}
	for i := range items {
		items[i] = Word(items[i])
	}
	return slices.DeleteFunc(items, func(item string) bool { return item == "" }), nil
}

func parseWords(value any) ([]string, error) {
	return ParseList(value, func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || r == '\n' })
	})
}

// parseCommands gives each entry's words.
func parseCommands(value any) (commands [][]string, err error) {
	entries, err := parseWords(value)
	for _, entry := range entries {
		words, err := SplitCommand(entry)
		if err != nil || len(words) == 0 || strings.Contains(entry, "*") {
			return nil, fmt.Errorf(
				"%q is not the first words of one command, such as git status; no * is needed",
				entry,
			)
		}
		commands = append(commands, words)
	}
	return commands, err
}

// SplitCommand gives the words of one command, and expands nothing.
func SplitCommand(line string) ([]string, error) {
	if runtime.GOOS == "windows" { // where a backslash is part of a path
		line = strings.ReplaceAll(line, `\`, "/")
	}
	parser := shellwords.NewParser()
	words, err := parser.Parse(line)
	if err == nil && parser.Position >= 0 {
		err = errors.New("it is more than one command")
	}
	return words, err
}

func parseBridges(value any) ([]string, error) {
	names, err := ParseNames(value)
	for i, name := range names {
		if names[i] = strings.TrimSuffix(
			strings.ToLower(name),
			"-bridge",
		); !slices.Contains(
			catalog.Names(),
			names[i],
		) {
			return nil, fmt.Errorf("there is no bridge %q; there are %s", name, strings.Join(catalog.Names(), ", "))
		}
	}
	return names, err
}

// ParseNames takes a list of names, which spaces may also separate.
func ParseNames(value any) ([]string, error) {
	return ParseList(value, func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
	})
}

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
		case r == ',' || r == ';' || r == '\n' || (r == ':' && os.PathListSeparator == ':' && !continuesPath(text[start:i])):
			items = append(items, text[start:i])
			start = i + 1
		}
	}
	return append(items, text[start:])
}

// continuesPath reports whether a colon after this much of an item is part of it.
func continuesPath(before string) bool {
	before = strings.ToLower(strings.TrimLeft(before, " \t\r\"'"))
	return before == "file" || hasDrive(strings.TrimPrefix(before, "file:///")+":")
}

// ParseFolder takes a full path in any spelling, or nothing.
func ParseFolder(value any) (string, error) {
	if Word(value) == "" {
		return "", nil
	}
	return FullPath(Word(value))
}

func parseFolders(value any) ([]string, error) {
	folders, err := ParseList(value, splitPaths)
	for i := 0; err == nil && i < len(folders); i++ {
		folders[i], err = ParseFolder(folders[i])
	}
	return folders, err
}

// parseAllowedPaths also takes items such as {path: ~/notes, write: true}, which only the config file can hold.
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
		items[i], s.Writes[folder] = folder, write
	}
	s.AllowedPaths, err = parseFolders(items)
	return err
}

func parseFolderWithAccess(fields map[string]any) (folder string, write bool, err error) {
	byKey := map[string]any{}
	for name, value := range fields {
		byKey[spelling.Key(name)] = value
	}
	if len(fields) != 2 || byKey["path"] == nil || byKey["write"] == nil {
		return "", false, errors.New("each item must be a path, or {path: PATH, write: true or false}; " +
			"put quotes around a path that holds a colon or brackets")
	}
	if folder, err = FullPath(Word(byKey["path"])); err != nil {
		return "", false, err
	}
	write, err = ParseSwitch(byKey["write"])
	return folder, write, err
}

var leadingVariable = regexp.MustCompile(`^(\$\{?[A-Za-z_]+}?|%[A-Za-z_]+%)[/\\]`)

func parseGlobs(value any) ([]string, error) {
	globs, err := ParseList(value, splitPaths)
	for _, glob := range globs {
		if strings.HasPrefix(glob, "!") {
			return nil, fmt.Errorf("%q: an entry cannot start with ! to make an exception", glob)
		}
		if variable := leadingVariable.FindStringSubmatch(glob); variable != nil {
			return nil, fmt.Errorf(
				"%q would match nothing, because %s is not expanded; use ~ or the full path",
				glob,
				variable[1],
			)
		}
		if !doublestar.ValidatePattern(filepath.ToSlash(glob)) {
			return nil, fmt.Errorf("%q is not a valid glob", glob)
		}
	}
	return globs, err
}

func parseLifted(value any) ([]string, error) {
	names, err := parseWords(value)
	for _, name := range names {
		if known := liftableNames(); !slices.Contains(known, name) {
			return nil, fmt.Errorf("%q is not a built-in rule; the nearest is %q", name, spelling.Nearest(name, known))
		}
	}
	return names, err
}
