// Package plugins offers other people's MCP servers, and command templates, as tools that take a bridge's call path.
package plugins

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const largestSpec = 256 << 10

var plainName = lazy.Regexp(`^[A-Za-z0-9][\w-]{0,63}$`)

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

var specKeys = strings.Fields(
	"version name command args env url tokenEnv prefix allow deny description arguments allowedPaths readOnlyPaths passEnv readOnly network sandbox",
)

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
		if pair[1].Tag == "!!null" && strings.HasPrefix(nearest, "allow") {
			return fmt.Errorf("%s is empty, which could mean all or none; remove it, or write []", nearest)
		}
		pair[0].Value = strings.ToLower(nearest)
	}
	return node.Decode(into)
}

// A source is a plugin's declaration as it was read.
type source struct{ name, where, content, problem string }

func (s source) parse() (parsed spec, err error) {
	if asJSON := jsontext.Value(s.content); asJSON.Format() == nil { // YAML lacks JSON's escapes for emoji
		s.content = string(asJSON)
	}
	var document yaml.Node
	documents := yaml.NewDecoder(strings.NewReader(s.content))
	switch err := documents.Decode(&document); {
	case s.problem != "":
		return parsed, errors.New(s.problem)
	case errors.Is(err, io.EOF):
		return parsed, errors.New("it is empty")
	case err != nil:
		return parsed, err
	}
	for more := any(nil); !errors.Is(err, io.EOF); {
		if err = documents.Decode(&more); more != nil || err != nil && !errors.Is(err, io.EOF) {
			return parsed, errors.New("it goes on after a line of ---; a file holds one plugin")
		}
	}
	if err := decode(document.Content[0], specKeys, &parsed); err != nil {
		return parsed, err
	}
	parsed.Name, parsed.Command = cmp.Or(parsed.Name, s.name), append(parsed.Command, parsed.Args...)
	for i, word := range parsed.Command {
		parsed.Command[i] = spacedPlaceholder().ReplaceAllString(word, "{{$1}}")
	}
	for _, names := range []*list{&parsed.Allow, &parsed.Deny} {
		if *names != nil {
			*names = append(list{}, strings.Fields(strings.Join(*names, " "))...)
		}
	}
	return parsed, parsed.check()
}

// check refuses a key that would have no effect, since the person would count on it.
func (s spec) check() error {
	isFenced := s.AllowedPaths != nil || s.ReadOnlyPaths != nil || s.PassEnv != nil ||
		cmp.Or(s.ReadOnly, s.Network, s.Sandbox) != nil
	values := strings.Join(slices.Collect(maps.Values(s.Env)), "\n")
	switch {
	case s.Version > 1:
		return fmt.Errorf("it has version %d; upgrade Drawbridge", s.Version)
	case !plainName().MatchString(s.Name):
		return errors.New("its name must have up to 64 letters, digits, _ and -")
	case (len(s.Command) == 0) == (s.URL == ""):
		return errors.New("it needs either a command or a url")
	case s.URL != "" && (s.Description != "" || s.Env != nil || isFenced):
		return errors.New("a url goes only with tokenEnv, prefix, allow and deny: what runs elsewhere cannot be fenced")
	case s.Description != "" && (s.Allow != nil || s.Deny != nil || s.Prefix != nil):
		return errors.New(
			"a description makes it a command template, which has no prefix, allow or deny; for a server, remove the description",
		)
	case s.Description == "" && (!s.Arguments.IsZero() || placeholder().MatchString(strings.Join(s.Command, " "))):
		return errors.New("a command template needs a description")
	case strings.Contains(values, "${") || spacedPlaceholder().MatchString(values):
		return errors.New("nothing is filled in within env; passEnv passes a variable on")
	}
	return nil
}

// sources gives those in the config file, and then those in the plugins folder.
func sources(settings policy.Settings) (all []source) {
	section, err := settings.Plugins()
	named, isMap := section.(map[string]any)
	listed, isList := section.([]any)
	if err != nil || section != nil && !isMap && !isList {
		all = append(
			all,
			source{
				where:   settings.ConfigFile(),
				problem: cmp.Or(err, errors.New("plugins must hold a section for each")).Error(),
			},
		)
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
	content, _, err := textfile.Decode(data)
	return content, err
}
