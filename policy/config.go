package policy

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// A Config is the config file, open for changes. Its comments and other settings are kept.
type Config struct {
	Path     string
	document yaml.Node
}

// OpenConfig reads the config file, which need not exist. It fails if the file does not parse.
func OpenConfig() (*Config, error) {
	home, err := Home()
	if err != nil {
		return nil, err
	}
	c := &Config{Path: Settings{Home: home}.ConfigFile()}
	data, err := readConfig(c.Path)
	if err != nil {
		return nil, err
	}
	if _, err := configLayers(data, c.Path, ""); err != nil {
		return nil, err
	}
	if err := yaml.Unmarshal(data, &c.document); err != nil {
		return nil, err
	}
	if len(c.document.Content) == 0 || c.document.Content[0].Kind != yaml.MappingNode {
		// A file of comments alone parses as nothing, so they are carried over as text.
		err = yaml.Unmarshal(fmt.Appendf(data, "\nversion: %d\n", configVersion), &c.document)
	}
	return c, err
}

// UpdatedConfig returns the config file with these shared settings changed, and the shared settings that it then holds.
// Nothing is written.
func UpdatedConfig(changes map[string]any) (Settings, *Config, error) {
	c, err := OpenConfig()
	if err != nil {
		return Settings{}, nil, err
	}
	// A new readOnly speaks for every folder, so those that state their own access stop doing so.
	if p, err := c.Shared(); err == nil && changes["readOnly"] != nil && len(p.Writes) > 0 {
		if err := c.Set("allowedPaths", p.AllowedPaths); err != nil {
			return Settings{}, nil, err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		if err := c.Set(key, changes[key]); err != nil {
			return Settings{}, nil, err
		}
	}
	p, err := c.Shared()
	if err != nil {
		return Settings{}, nil, err
	}
	return p.Settings, c, nil
}

// value returns the node of a shared setting, or nil.
func (c *Config) value(key string) *yaml.Node {
	pairs := c.document.Content[0].Content
	for i := 0; i < len(pairs); i += 2 {
		if spelling.Key(pairs[i].Value) == spelling.Key(key) {
			return pairs[i+1]
		}
	}
	return nil
}

// Set replaces a shared setting.
func (c *Config) Set(key string, value any) error {
	node := new(yaml.Node)
	if err := node.Encode(value); err != nil {
		return err
	}
	if old := c.value(key); old != nil {
		node.LineComment, node.Anchor = old.LineComment, old.Anchor
		*old = *node
		return nil
	}
	mapping := c.document.Content[0]
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, node)
	return nil
}

// Bytes returns the file's content with the changes.
func (c *Config) Bytes() ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&c.document), encoder.Close())
	return out.Bytes(), err
}

// Save writes the file, whole or not at all.
func (c *Config) Save() error {
	data, err := c.Bytes()
	if err == nil {
		err = statefile.Replace(c.Path, data)
	}
	if err != nil {
		return fmt.Errorf("the policy could not be recorded: %w", err)
	}
	return nil
}

// Shared returns the policy that the file's shared settings make by themselves.
func (c *Config) Shared() (*Policy, error) { return c.For("", nil, nil) }

// InForce returns what Shared does, under the managed policy.
func (c *Config) InForce() (*Policy, error) {
	shared, err := c.Shared()
	if err != nil {
		return nil, err
	}
	ceiling, err := LoadCeiling()
	return New(ceiling.bind(shared.Settings)), err
}

// For returns the policy that a bridge would have with this file, these arguments and this environment.
func (c *Config) For(bridge string, args []string, env map[string]string) (*Policy, error) {
	data, err := c.Bytes()
	if err != nil {
		return nil, err
	}
	layers, err := configLayers(data, c.Path, bridge)
	if err != nil {
		return nil, err
	}
	overrides, err := entryLayers(args, env)
	if err != nil {
		return nil, err
	}
	settings, err := merge(filepath.Dir(c.Path), append(layers, overrides...))
	return New(settings), err
}
