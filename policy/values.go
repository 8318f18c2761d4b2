package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/docker/go-units"
	"github.com/mattn/go-shellwords"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
)

// MinUndoDays is how long a change can be undone, whatever the settings say.
const MinUndoDays = 7

// Unquoted returns a value as typed, less the spaces and quotes that people leave around it.
func Unquoted(value any) string {
	text := strings.TrimSpace(fmt.Sprint(value))
	for _, quote := range []string{`"`, `'`} {
		if strings.Count(text, quote) == 2 && strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			return text[1 : len(text)-1]
		}
	}
	return text
}

// ParseSwitch parses true, yes, on, 1 and their opposites, in any letter case.
func ParseSwitch(value any) (bool, error) {
	switch strings.ToLower(Unquoted(value)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", Unquoted(value))
}

// OneOf returns the parser of a setting that has one of these values, in any letter case.
func OneOf(choices ...string) func(any) (string, error) {
	return func(value any) (string, error) {
		if choice := strings.ToLower(Unquoted(value)); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("%q is not one of %s", Unquoted(value), strings.Join(choices, ", "))
	}
}

// ParseSize parses a positive number of bytes, or a size with a unit such as 64MB. Units are powers of 1024.
func ParseSize(value any) (int64, error) {
	size, err := units.RAMInBytes(Unquoted(value))
	if err != nil || size <= 0 {
		return 0, fmt.Errorf("%q is not a size such as 1048576 or 64MB", Unquoted(value))
	}
	return size, nil
}

// parseMemory parses a size that is enough for a command, or "auto", for which it returns zero.
func parseMemory(value any) (int64, error) {
	const minMemory = 16 << 20
	if strings.EqualFold(Unquoted(value), "auto") {
		return 0, nil
	}
	size, err := ParseSize(value)
	if err == nil && size < minMemory {
		err = fmt.Errorf("%q is too little for any command; give a unit, as in 4GB", Unquoted(value))
	}
	return size, err
}

// parseUndoDays parses a number of days that is at least MinUndoDays. It lowers one that is over a century.
func parseUndoDays(value any) (int, error) {
	const century = 36500
	days, err := strconv.Atoi(Unquoted(value))
	if err != nil || days < MinUndoDays {
		return 0, fmt.Errorf("%q is not a number of days, %d or more", Unquoted(value), MinUndoDays)
	}
	return min(days, century), nil
}

// longUnits shortens the units that people write to those that time.ParseDuration knows.
var longUnits = strings.NewReplacer(" ", "", "minutes", "m", "minute", "m", "mins", "m", "min", "m",
	"seconds", "s", "second", "s", "secs", "s", "sec", "s", "hours", "h", "hour", "h")

// ParseText returns any value as text, as Unquoted does. It never fails.
func ParseText(value any) (string, error) { return Unquoted(value), nil }

// IsLoopback reports whether a host is this machine. It goes by the spelling alone, since a name can be made to lead
// anywhere.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// ParseDuration parses a positive number of milliseconds, or a time with a unit such as 90s or "10 minutes".
func ParseDuration(value any) (time.Duration, error) {
	text := longUnits.Replace(strings.ToLower(Unquoted(value)))
	if _, err := strconv.ParseUint(text, 10, 64); err == nil {
		text += "ms"
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration <= 0 {
		return 0, fmt.Errorf("%q is not a time such as 30000 (milliseconds), 30s or 10m", Unquoted(value))
	}
	return duration, nil
}

// parseLogLevel parses the name of a level. For "off" it returns a level above all others.
func parseLogLevel(value any) (slog.Level, error) {
	levels := map[string]slog.Level{
		"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "warning": slog.LevelWarn,
		"error": slog.LevelError, "off": math.MaxInt32,
	}
	level, known := levels[strings.ToLower(Unquoted(value))]
	if !known {
		return 0, fmt.Errorf("%q is not one of debug, info, warn, error, off", Unquoted(value))
	}
	return level, nil
}

// ParseList parses a YAML list, a JSON list in a string, or a string that split divides. It drops empty items.
func ParseList(value any, split func(string) []string) ([]string, error) {
	var items []string
	var err error
	switch value := value.(type) {
	case []any:
		items, err = plainItems(value)
	case map[string]any:
		err = errors.New("must be a list")
	default:
		items, err = splitList(Unquoted(value), split)
	}
	if err != nil {
		return nil, err
	}
	for i := range items {
		items[i] = Unquoted(items[i])
	}
	return slices.DeleteFunc(items, func(item string) bool { return item == "" }), nil
}

// plainItems returns the items of a YAML list as text. It fails if one is a list or a mapping itself.
func plainItems(list []any) (items []string, err error) {
	for _, item := range list {
		switch item.(type) {
		case nil:
		case map[string]any, []any:
			return nil, errors.New("each item must be plain text; put quotes around one that holds a colon or brackets")
		default:
			items = append(items, fmt.Sprint(item))
		}
	}
	return items, nil
}

// splitList decodes text that looks like a JSON list, and divides any other text with split.
func splitList(text string, split func(string) []string) (items []string, err error) {
	compact := strings.Join(strings.Fields(text), "")
	looksLikeJSON := compact == "[]" || strings.HasPrefix(compact, `["`) || strings.HasPrefix(compact, `['`)
	if !looksLikeJSON {
		return split(text), nil
	}
	if err := json.Unmarshal([]byte(text), &items); err != nil {
		return nil, fmt.Errorf("it is not a JSON list of strings: %w", err)
	}
	return items, nil
}

// parseWords parses a list whose items may hold spaces. Commas, semicolons and line breaks separate them.
func parseWords(value any) ([]string, error) {
	return ParseList(value, func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || r == '\n' })
	})
}

// parseCommands parses a list of the starts of commands, and returns the words of each.
func parseCommands(value any) (commands [][]string, err error) {
	entries, err := parseWords(value)
	for _, entry := range entries {
		words, err := SplitCommand(entry)
		if err != nil || len(words) == 0 || strings.Contains(entry, "*") {
			return nil, fmt.Errorf("%q is not the first words of one command, such as git status; no * is needed",
				entry)
		}
		commands = append(commands, words)
	}
	return commands, err
}

// SplitCommand returns the words of one command, and expands nothing.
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

// parseBridges parses a list of bridges, each named with or without "-bridge", and returns their short names.
func parseBridges(value any) ([]string, error) {
	names, err := ParseNames(value)
	for i, name := range names {
		names[i] = strings.TrimSuffix(strings.ToLower(name), "-bridge")
		if !slices.Contains(catalog.Names(), names[i]) {
			return nil, fmt.Errorf("there is no bridge %q; there are %s", name, strings.Join(catalog.Names(), ", "))
		}
	}
	return names, err
}

// ParseNames parses a list of names, which spaces may also separate.
func ParseNames(value any) ([]string, error) {
	return ParseList(value, func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
	})
}

// parseLifted parses a list of the names of built-in rules that may be turned off.
func parseLifted(value any) ([]string, error) {
	names, err := parseWords(value)
	for _, name := range names {
		if known := liftableNames(); !slices.Contains(known, name) {
			return nil, fmt.Errorf("%q is not a built-in rule; the nearest is %q", name, spelling.Nearest(name, known))
		}
	}
	return names, err
}
