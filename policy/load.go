package policy

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/knadh/koanf/parsers/yaml"
	"github.com/knadh/koanf/providers/confmap"
	"github.com/knadh/koanf/v2"
	"github.com/spf13/pflag"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
)

// configVersion is the format of config.yaml. A file without one is version 1.
const configVersion = 1

// A layer is one source of settings, by key.
type layer struct {
	source string
	values map[string]any
}

// Home gives DRAWBRIDGE_HOME.
func Home() (string, error) {
	home, err := ParseFolder(cmp.Or(strings.TrimSpace(os.Getenv("DRAWBRIDGE_HOME")), defaultHome))
	if err != nil {
		return "", fmt.Errorf("setting DRAWBRIDGE_HOME is wrong: %w", err)
	}
	return home, nil
}

// AddFlags declares a flag for each setting that has a variable: --read-only for READ_ONLY.
func AddFlags(flags *pflag.FlagSet) {
	for _, s := range settingTable {
		if s.variable == "" {
			continue
		}
		flags.String(s.flag(), "", "overrides "+s.variable)
		if _, isSwitch := s.initial.(bool); isSwitch {
			flags.Lookup(s.flag()).NoOptDefVal = "true"
		}
	}
}

func (s setting) flag() string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(s.variable, "DRAWBRIDGE_")), "_", "-")
}

// The sources of settings that are read only at start.
const fromEnvironment, fromCommandLine = "from the environment", "from the command line"

// A Source says whose settings to load.
type Source struct {
	Bridge string
	// Flags are parsed, or nil. Their arguments are the allowed folders.
	Flags *pflag.FlagSet
	// FlagsErr is why they could not be parsed, if they could not.
	FlagsErr error
	// IgnoresGrant asks for this side's own settings, also in a process that runs under a Grant.
	IgnoresGrant bool
}

// Load reads a bridge's settings: defaults, then the config file, the
// environment and the parsed flags, which may be nil. Their arguments are the
// allowed folders. On an error the result grants nothing, and only its Home and
// LogLevel are of use.
func Load(bridge string, flags *pflag.FlagSet) (Settings, error) {
	loaded := Follow(Source{Bridge: bridge, Flags: flags}).current
	return loaded.Settings, loaded.Err
}

// settings returns what Load does, for one content of the config file.
func (source Source) settings(config configContent) (Settings, error) {
	home, err := Home()
	closed := Settings{Home: home, ReadOnly: true}
	if source.FlagsErr != nil {
		return closed, fmt.Errorf("the command line is wrong: %w", source.FlagsErr)
	}
	if err = cmp.Or(err, config.err); err != nil {
		return closed, err
	}
	layers, err := configLayers(config.data, closed.ConfigFile(), source.Bridge)
	if err != nil {
		return closed, err
	}
	typed, err := flagLayer(source.Flags)
	if err != nil {
		return closed, err
	}
	settings, err := merge(home, append(layers, environmentLayer(os.LookupEnv), typed))
	if err == nil && !source.IgnoresGrant {
		settings, err = settings.underGrant(layers[1:])
	}
	if err != nil {
		return closed, err
	}
	return settings, nil
}

// Plugins gives the config file's section of that name as it is now, or nil.
func (s Settings) Plugins() (any, error) {
	data, err := readConfig(s.ConfigFile())
	if err != nil {
		return nil, err
	}
	layers, err := configLayers(data, s.ConfigFile(), "")
	if err != nil {
		return nil, err
	}
	return layers[0].values["plugins"], nil
}

func merge(home string, layers []layer) (Settings, error) {
	merged, sources := koanf.New("."), map[string]string{}
	for _, l := range layers {
		if err := merged.Load(confmap.Provider(l.values, ""), nil); err != nil {
			return Settings{}, err
		}
		for key := range l.values {
			sources[key] = l.source
		}
	}
	settings := Settings{Home: home}
	var problems []error
	for _, s := range settingTable {
		value := s.initial
		if merged.Exists(s.key) {
			value = merged.Get(s.key)
		}
		if err := s.parse(&settings, value); err != nil {
			problems = append(problems, fmt.Errorf("setting %s (%s) is wrong: %w",
				cmp.Or(s.variable, s.key), cmp.Or(sources[s.key], "its default"), err))
		}
	}
	settings.noteOverrides(layers[1:])
	return settings, errors.Join(problems...)
}

// noteOverrides takes the layers that come after the config file's shared settings.
func (s *Settings) noteOverrides(overrides []layer) {
	readOnlyCameLast := false
	for _, l := range overrides {
		if _, set := l.values["readOnly"]; set {
			s.readOnlySource, readOnlyCameLast = l.source, true
		}
		if _, set := l.values["allowedPaths"]; set {
			s.foldersSource, readOnlyCameLast = l.source, false
		}
	}
	if readOnlyCameLast {
		s.SetReadOnly(s.ReadOnly)
	}
}

func environmentLayer(lookUp func(name string) (value string, set bool)) layer {
	values := map[string]any{}
	for _, s := range settingTable {
		// An empty variable counts as unset, except where that would grant folders.
		if value, set := lookUp(s.variable); set && (strings.TrimSpace(value) != "" || s.key == "allowedPaths") {
			values[s.key] = value
		}
	}
	return layer{fromEnvironment, values}
}

func flagLayer(flags *pflag.FlagSet) (layer, error) {
	typed := layer{fromCommandLine, map[string]any{}}
	if flags == nil {
		return typed, nil
	}
	for _, s := range settingTable {
		if flag := flags.Lookup(s.flag()); flag != nil && flag.Changed {
			typed.values[s.key] = flag.Value.String()
		}
	}
	var folders []any
	for _, arg := range flags.Args() {
		folder, err := TypedPath(arg)
		if err != nil {
			return typed, fmt.Errorf("a folder on the command line is wrong: %w", err)
		}
		folders = append(folders, folder)
	}
	if folders != nil {
		typed.values["allowedPaths"] = folders
	}
	return typed, nil
}

// TypedPath makes a path from a command line absolute.
func TypedPath(typed string) (string, error) {
	cwd, err := os.Getwd()
	// Desktop may start a server in "/", where "." would grant the whole disk.
	if err != nil || filepath.Dir(cwd) == cwd {
		cwd = ""
	}
	return thisHost().absolute(typed, cwd)
}

func readConfig(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the config file cannot be read: %w", err)
	}
	return data, nil
}

// configLayers gives the file's shared settings, then its overrides for one bridge.
func configLayers(data []byte, path, bridge string) ([]layer, error) {
	layers, err := parseConfig(data, path, bridge)
	if err != nil {
		return nil, fmt.Errorf("the config file %s is wrong: %w", path, err)
	}
	return layers, nil
}

func parseConfig(data []byte, path, bridge string) ([]layer, error) {
	document, err := yaml.Parser().Unmarshal(data)
	if err != nil {
		return nil, err
	}
	shared, err := knownKeys(document, "version", "bridges", "plugins")
	if err != nil {
		return nil, err
	}
	if version, stated := shared["version"]; stated && Word(version) != Word(configVersion) {
		return nil, fmt.Errorf(
			"it has version %v and this Drawbridge reads version %d; upgrade Drawbridge",
			version,
			configVersion,
		)
	}
	sections, isMap := shared["bridges"].(map[string]any)
	if !isMap && shared["bridges"] != nil {
		return nil, errors.New("bridges must hold one section for each bridge")
	}
	layers := []layer{{"in " + path, shared}}
	for _, heading := range slices.Sorted(maps.Keys(sections)) {
		name := strings.TrimSuffix(spelling.Key(heading), "bridge")
		if !slices.Contains(catalog.Names(), name) {
			return nil, fmt.Errorf(
				"there is no bridge %q; the nearest is %q",
				heading,
				spelling.Nearest(name, catalog.Names()),
			)
		}
		section, isMap := sections[heading].(map[string]any)
		if !isMap && sections[heading] != nil {
			return nil, fmt.Errorf("bridges.%s must hold settings", heading)
		}
		overrides, err := knownKeys(section)
		if err != nil {
			return nil, fmt.Errorf("bridges.%s: %w", heading, err)
		}
		if name == bridge {
			layers = append(layers, layer{"under bridges." + heading + " in " + path, overrides})
		}
	}
	return layers, nil
}

// knownKeys respells the keys of a section as the table has them. An unknown key
// is an error, since a misspelt deniedPaths would otherwise deny nothing.
func knownKeys(section map[string]any, known ...string) (map[string]any, error) {
	for _, s := range settingTable {
		known = append(known, s.key)
	}
	values := map[string]any{}
	for _, typed := range slices.Sorted(maps.Keys(section)) {
		key := spelling.Nearest(typed, known)
		if spelling.Key(key) != spelling.Key(typed) {
			return nil, fmt.Errorf("there is no setting %q; the nearest is %q", typed, key)
		}
		if _, repeated := values[key]; repeated {
			return nil, fmt.Errorf("%s is set twice", key)
		}
		if section[typed] != nil {
			values[key] = section[typed]
		}
	}
	return values, nil
}
