package policy

import (
	"maps"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
)

// A Setting is one that a single bridge interprets, with values of type T. The catalog gives its key, its variable and
// its default, so that every program accepts it. Only the programs that declare it check its value.
type Setting[T any] struct {
	key   string
	parse func(any) (T, error)
}

// declared holds the parser of each declared setting, by its key. It is filled before main runs.
var declared = map[string]func(any) (any, error){}

// Declare returns a type to a setting in the catalog. Call it once for each key, to initialize a package's variable.
func Declare[T any](key string, parse func(value any) (T, error)) Setting[T] {
	declared[key] = func(value any) (any, error) { return parse(value) }
	return Setting[T]{key: key, parse: parse}
}

// In returns the setting's value. Settings that were not loaded have its default.
func (s Setting[T]) In(settings Settings) T {
	if value, isSet := settings.own[s.key].(T); isSet {
		return value
	}
	for _, row := range settingTable {
		if row.key == s.key {
			value, _ := s.parse(row.initial) // Load checks the defaults too.
			return value
		}
	}
	panic("policy: the catalog has no setting " + s.key)
}

// Set changes the setting's value in these settings, and in no copy of them.
func (s Setting[T]) Set(settings *Settings, value T) { settings.setOwn(s.key, value) }

// setOwn stores a declared setting's value in a new map, since copies of the settings share the old one.
func (s *Settings) setOwn(key string, value any) {
	own := map[string]any{}
	maps.Copy(own, s.own)
	own[key] = value
	s.own = own
}

// bridgeSettings returns a row of the settings' table for each setting in the catalog.
func bridgeSettings() (rows []setting) {
	for _, bridge := range catalog.Bridges {
		for _, own := range bridge.Settings {
			parse := func(s *Settings, written any) error {
				if declared[own.Key] == nil {
					return nil
				}
				value, err := declared[own.Key](written)
				s.setOwn(own.Key, value)
				return err
			}
			rows = append(rows, setting{key: own.Key, variable: own.Variable, initial: own.Default, parse: parse})
		}
	}
	return rows
}
