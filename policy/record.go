package policy

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/drawbridge-mcp/drawbridge/policy/spelling"
)

// UpdatedConfig gives the config file with these shared settings changed, and the
// settings that it then holds. Its comments and other settings are kept. Nothing is written.
func UpdatedConfig(changes map[string]any) (Settings, []byte, error) {
	home, err := Home()
	if err != nil {
		return Settings{}, nil, err
	}
	path := Settings{Home: home}.ConfigFile()
	data, err := readConfig(path)
	if err == nil {
		_, err = configLayers(data, path, "")
	}
	if err == nil {
		data, err = withChanges(data, changes)
	}
	if err != nil {
		return Settings{}, nil, err
	}
	layers, err := configLayers(data, path, "")
	if err != nil {
		return Settings{}, nil, err
	}
	settings, err := merge(home, layers)
	return settings, data, err
}

// WithoutOverrides gives a bridge's arguments and environment, less those that would override these settings.
func WithoutOverrides(args []string, env map[string]string, changes map[string]any) ([]string, map[string]string) {
	kept := map[string]string{}
	maps.Copy(kept, env)
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Usage = func() {}
	AddFlags(flags)
	_ = flags.Parse(args) // what the bridge would refuse is dropped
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

func withChanges(data []byte, changes map[string]any) ([]byte, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		// A file of comments alone parses as nothing, so they are carried over as text.
		if err := yaml.Unmarshal(fmt.Appendf(data, "\nversion: %d\n", configVersion), &document); err != nil {
			return nil, err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		if err := setKey(document.Content[0], key, changes[key]); err != nil {
			return nil, err
		}
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(&document), encoder.Close()); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

func setKey(mapping *yaml.Node, key string, value any) error {
	node := new(yaml.Node)
	if err := node.Encode(value); err != nil {
		return err
	}
	for i := 0; i < len(mapping.Content); i += 2 {
		if spelling.Key(mapping.Content[i].Value) == spelling.Key(key) {
			node.LineComment = mapping.Content[i+1].LineComment
			mapping.Content[i+1] = node
			return nil
		}
	}
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, node)
	return nil
}
