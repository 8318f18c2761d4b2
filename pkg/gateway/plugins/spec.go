// Package plugins offers other people's MCP servers, and command templates, as tools that take a bridge's call path.
package plugins

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drawbridge-mcp/drawbridge/pkg/text"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/spelling"
)

const largestSpec = 256 << 10

var plainName = text.LazyPattern(`^[A-Za-z0-9][\w-]{0,63}$`)

// A spec declares a plugin. One with a description is a command template.
type spec struct {
	Version int
	Name    string
	Command words
	Args    []string
	Env     map[string]string

	URL, TokenEnv string
	Prefix        *string
	Allow, Deny   list

	Description string
	Arguments   yaml.Node

	// These replace the policy's, for this plugin.
	AllowedPaths, ReadOnlyPaths, PassEnv list
	ReadOnly, Network, Sandbox           *bool
}

var specKeys = strings.Fields("version name command args env url tokenEnv prefix allow deny description arguments allowedPaths readOnlyPaths passEnv readOnly network sandbox")

// words are a list, or a line that is split as a shell would.
type words []string

func (w *words) UnmarshalYAML(node *yaml.Node) (err error) {
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*[]string)(w))
	} else if *w, err = policy.SplitCommand(spacedPlaceholder().ReplaceAllString(node.Value, "{{$1}}")); err != nil {
		return fmt.Errorf("its command cannot be split into words, and no shell runs it: %w", err)
	}
	return nil
}

// A list may be written as one item, or with commas.
type list []string

func (l *list) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*[]string)(l))
	}
	for item := range strings.SplitSeq(node.Value, ",") {
		*l = append(*l, strings.TrimSpace(item))
	}
	return nil
}

// decode takes a key in any letter case, and refuses an unknown one: a misspelt deny would deny nothing.
func decode(node *yaml.Node, keys []string, into any) error {
	if node.Kind != yaml.MappingNode {
		return errors.New("it must be lines of `key: value`")
	}
	for pair := range slices.Chunk(node.Content, 2) {
		nearest := spelling.Nearest(pair[0].Value, keys)
		if spelling.Key(nearest) != spelling.Key(pair[0].Value) {
			return fmt.Errorf("there is no key %q; the nearest is %q", pair[0].Value, nearest)
		}
		pair[0].Value = strings.ToLower(nearest)
	}
	return node.Decode(into)
}

// A source is a plugin's declaration as it was read.
type source struct{ name, where, content, problem string }

func (s source) parse() (parsed spec, err error) {
	var document yaml.Node
	if s.problem != "" {
		return parsed, errors.New(s.problem)
	} else if err := yaml.Unmarshal([]byte(s.content), &document); err != nil || len(document.Content) == 0 {
		return parsed, cmp.Or(err, errors.New("it is empty"))
	} else if err := decode(document.Content[0], specKeys, &parsed); err != nil {
		return parsed, err
	}
	parsed.Name, parsed.Command = cmp.Or(parsed.Name, s.name), append(parsed.Command, parsed.Args...)
	switch {
	case parsed.Version > 1:
		err = fmt.Errorf("it has version %d; upgrade Drawbridge", parsed.Version)
	case !plainName().MatchString(parsed.Name):
		err = errors.New("its name must have up to 64 letters, digits, _ and -")
	case (len(parsed.Command) == 0) == (parsed.URL == ""):
		err = errors.New("it needs either a command or a url")
	case parsed.URL != "" && (parsed.Description != "" || parsed.Env != nil):
		err = errors.New("a url goes with no description or env; tokenEnv names the variable that holds its token")
	case parsed.Description == "" && (!parsed.Arguments.IsZero() || strings.Contains(strings.Join(parsed.Command, " "), "{{")):
		err = errors.New("a command template needs a description")
	}
	return parsed, err
}

// sources gives those in the config file, and then those in the plugins folder.
func sources(settings policy.Settings) (all []source) {
	section, err := settings.Plugins()
	named, isMap := section.(map[string]any)
	listed, isList := section.([]any)
	if err != nil || section != nil && !isMap && !isList {
		all = append(all, source{where: settings.ConfigFile(), problem: cmp.Or(err, errors.New("plugins must hold a section for each")).Error()})
	}
	add := func(name, where string, value any) {
		content, _ := yaml.Marshal(value) // it was decoded from that
		all = append(all, source{name: name, where: where + " in " + settings.ConfigFile(), content: string(content)})
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		add(name, "plugins."+name, named[name])
	}
	for i, value := range listed {
		add("", fmt.Sprint("plugin ", i+1), value)
	}

	folder := filepath.Join(settings.Home, "plugins")
	entries, _ := os.ReadDir(folder) // most people have none
	for _, entry := range entries {
		extension := filepath.Ext(entry.Name())
		if !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(extension)) || entry.Name()[0] == '.' {
			continue
		}
		s := source{name: strings.TrimSuffix(entry.Name(), extension), where: filepath.Join(folder, entry.Name())}
		if s.content, err = readSpec(s.where); err != nil {
			s.problem = err.Error()
		}
		all = append(all, s)
	}
	return all
}

func readSpec(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largestSpec {
		return "", fmt.Errorf("it is not a plain file of up to %d KB", largestSpec>>10)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	content, _, err := text.Decode(data)
	return content, err
}
