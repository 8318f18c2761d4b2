package policy

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/knadh/koanf/providers/confmap"
	"github.com/knadh/koanf/v2"
	"github.com/spf13/pflag"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
)

// configVersion is the format of config.yaml. A file without one is version 1.
const configVersion = 1

// A layer is one source of settings, by key.
type layer struct {
	source string
	values map[string]any
}

// Home returns the state folder, which is DRAWBRIDGE_HOME or else ~/.drawbridge.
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
		if _, isSwitch := s.initial.(bool); isSwitch || s.key == "network" {
			flags.Lookup(s.flag()).NoOptDefVal = "true"
		}
	}
}

// flag returns the name of the setting's flag, without the leading dashes.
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
	ceiling, ceilingErr := LoadCeiling()
	if ceilingErr == nil && catalog.Named(source.Bridge).Name != "" {
		ceilingErr = ceiling.CheckBridge(source.Bridge)
	}
	if ceilingErr != nil {
		return closed, ceilingErr
	}
	if source.FlagsErr != nil {
		return closed, fmt.Errorf("the command line is wrong: %w", source.FlagsErr)
	}
	if err := cmp.Or(err, config.err); err != nil {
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
	return ceiling.bind(settings), nil
}

// Plugins reads the config file again and returns its plugins section, or nil.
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

// merge parses each setting from the last layer that sets it, or from its default. The first layer is the config file's
// shared settings. The error names every setting that is wrong.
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

// noteOverrides records which of the layers after the config file's shared settings set READ_ONLY and ALLOWED_PATHS. A
// READ_ONLY that comes later than the folders binds them all.
func (s *Settings) noteOverrides(overrides []layer) {
	readOnlyCameLast := false
	for _, l := range overrides {
		if _, set := l.values["readOnly"]; set {
			s.readOnlySource = l.source
			readOnlyCameLast = true
		}
		if _, set := l.values["allowedHosts"]; set {
			s.hostsSource = l.source
		}
		if _, set := l.values["allowedPaths"]; set {
			s.foldersSource = l.source
			readOnlyCameLast = false
		}
	}
	if readOnlyCameLast {
		s.SetReadOnly(s.ReadOnly)
	}
}

// environmentLayer returns the settings whose variables lookUp finds.
func environmentLayer(lookUp func(name string) (value string, set bool)) layer {
	values := map[string]any{}
	for _, s := range settingTable {
		// An empty variable counts as unset, except where that would grant folders.
		if value, set := lookUp(s.variable); set && (strings.TrimSpace(value) != "" || s.key == "allowedPaths") {
			values[s.key] = value
		}
	}
	return layer{source: fromEnvironment, values: values}
}

// flagLayer returns the settings on a parsed command line, which may be nil. Its arguments are the allowed folders.
func flagLayer(flags *pflag.FlagSet) (layer, error) {
	typed := layer{source: fromCommandLine, values: map[string]any{}}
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
