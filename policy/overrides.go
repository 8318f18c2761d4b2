package policy

import (
	"maps"
	"strings"

	"github.com/spf13/pflag"
)

// parsedFlags parses a bridge's arguments as far as they are valid.
func parsedFlags(args []string) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Usage = func() {}
	AddFlags(flags)
	_ = flags.Parse(args)
	return flags
}

// entryLayers returns two layers for a client's entry: that of its environment, and then that of its arguments.
func entryLayers(args []string, env map[string]string) ([]layer, error) {
	typed, err := flagLayer(parsedFlags(args))
	inEnv := environmentLayer(func(name string) (string, bool) {
		value, set := env[name]
		return value, set
	})
	return []layer{inEnv, typed}, err
}

// Overrides names the settings for folders that a client's entry sets, as in "ALLOWED_PATHS in its env".
func Overrides(args []string, env map[string]string) string {
	layers, _ := entryLayers(args, env)
	var names []string
	for _, s := range settingTable {
		if !strings.HasSuffix(s.variable, "_PATHS") && s.key != "readOnly" {
			continue
		}
		if _, set := layers[0].values[s.key]; set {
			names = append(names, s.variable+" in its env")
		}
		if _, set := layers[1].values[s.key]; set {
			names = append(names, s.variable+" in its args")
		}
	}
	return strings.Join(names, " and ")
}

// WithoutOverrides returns a bridge's arguments and environment, without those that would override the changed
// settings.
func WithoutOverrides(args []string, env map[string]string, changes map[string]any) ([]string, map[string]string) {
	kept := map[string]string{}
	maps.Copy(kept, env)
	flags := parsedFlags(args)
	args = nil
	for _, s := range settingTable {
		if _, changed := changes[s.key]; changed {
			delete(kept, s.variable)
		} else if flag := flags.Lookup(s.flag()); flag != nil && flag.Changed {
			args = append(args, "--"+flag.Name+"="+flag.Value.String())
		}
	}
	if _, changed := changes["allowedPaths"]; !changed {
		args = append(args, flags.Args()...)
	}
	return args, kept
}
