// Package plugins offers other people's MCP servers, command templates and scripts as tools that take a bridge's call
// path.
//
// Start at Host. It reads each declaration (a source), parses it into a spec, and opens a server, a template or a
// script.
package plugins

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// plainName matches the name of a plugin, or of a template's argument.
var plainName = lazy.Regexp(`^[A-Za-z0-9][\w-]{0,63}$`)

// A spec is a plugin's parsed declaration. docs/plugins.md describes its keys.
type spec struct {
	Version int
	Name    string
	Command commandLine
	Args    []string
	Env     map[string]string
	Cwd     string
	// Timeout is the longest that a call may take.
	Timeout duration
	// Type is the transport, as clients' entries state it. It is found out anyway.
	Type string

	// These are for a server.
	URL, TokenEnv string
	Headers       map[string]string
	Prefix        *string
	Allow, Deny   list

	// These are for a command template.
	Description string
	Arguments   yaml.Node

	// These replace the policy's, for this plugin.
	AllowedPaths, ReadOnlyPaths, PassEnv, AllowedHosts list
	ReadOnly, Sandbox                                  *bool
	Network                                            *string
}

// specKeys are the keys of a declaration, as the docs spell them.
var specKeys = []string{
	"version", "name", "command", "args", "env", "url", "tokenEnv", "prefix", "allow", "deny", "description",
	"arguments", "allowedPaths", "readOnlyPaths", "passEnv", "readOnly", "network", "allowedHosts", "sandbox",
	"cwd", "timeout", "type", "headers",
}

// isTemplate reports whether the plugin is a command template, and not a server.
func (s spec) isTemplate() bool { return s.Description != "" }

// A commandLine is a program and its arguments. It is written as a list, or as a line that is split as a shell would.
type commandLine []string

func (c *commandLine) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*[]string)(c))
	}
	words, err := policy.SplitCommand(tightenPlaceholders(node.Value))
	if err != nil {
		return fmt.Errorf("its command cannot be split into words, and no shell runs it: %w", err)
	}
	*c = words
	return nil
}

// tightenPlaceholders returns text with each {{ name }} written as {{name}}.
func tightenPlaceholders(text string) string {
	return spacedPlaceholder().ReplaceAllString(text, "{{$1}}")
}

// A duration is written as in the settings.
type duration time.Duration

func (d *duration) UnmarshalYAML(node *yaml.Node) error {
	parsed, err := policy.ParseDuration(node.Value)
	if err != nil {
		return fmt.Errorf("timeout: %w", err)
	}
	*d = duration(parsed)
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

// splitAtSpaces returns the list with each item split at spaces. A list that is absent stays nil, and one that is
// empty does not become nil, since those mean different things.
func (l list) splitAtSpaces() list {
	if l == nil {
		return nil
	}
	return append(list{}, strings.Fields(strings.Join(l, " "))...)
}

// decodeMapping decodes a YAML mapping that may have these keys. It takes a key in any letter case, and refuses an
// unknown one: a misspelt deny would deny nothing.
func decodeMapping(node *yaml.Node, keys []string, into any) error {
	if node.Kind != yaml.MappingNode {
		return errors.New("it must be lines of `key: value`")
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		nearest := spelling.Nearest(key.Value, keys)
		if spelling.Key(nearest) != spelling.Key(key.Value) {
			return fmt.Errorf("there is no key %q; the nearest is %q", key.Value, nearest)
		}
		if value.Tag == "!!null" && strings.HasPrefix(nearest, "allow") {
			return fmt.Errorf("%s is empty, which could mean all or none; remove it, or write []", nearest)
		}
		key.Value = strings.ToLower(nearest)
	}
	return node.Decode(into)
}

// parse returns the spec that a declaration holds, or what is wrong with it.
func (s source) parse() (spec, error) {
	var parsed spec
	if s.problem != "" {
		return parsed, errors.New(s.problem)
	}
	if s.isScript() { // Its path stands for its command, as the managed policy lists it.
		parsed = spec{Name: s.name, Command: commandLine{s.where}}
		return parsed, parsed.check()
	}
	root, err := parseDocument(s.content)
	if err != nil {
		return parsed, err
	}
	if err := decodeMapping(root, specKeys, &parsed); err != nil {
		return parsed, err
	}
	parsed.Name = cmp.Or(parsed.Name, s.name)
	parsed.Command = append(parsed.Command, parsed.Args...)
	for i, word := range parsed.Command {
		parsed.Command[i] = tightenPlaceholders(word)
	}
	parsed.Allow = parsed.Allow.splitAtSpaces()
	parsed.Deny = parsed.Deny.splitAtSpaces()
	return parsed, parsed.check()
}

// parseDocument returns the root of the one YAML or JSON document in content. Only empty documents may follow it.
func parseDocument(content string) (*yaml.Node, error) {
	// Formatting JSON resolves its escapes for emoji, which YAML lacks.
	if asJSON := jsontext.Value(content); asJSON.Format() == nil {
		content = string(asJSON)
	}
	documents := yaml.NewDecoder(strings.NewReader(content))
	var first yaml.Node
	err := documents.Decode(&first)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	}
	if err != nil {
		return nil, err
	}
	for {
		var next any
		err := documents.Decode(&next)
		if errors.Is(err, io.EOF) {
			return first.Content[0], nil
		}
		if err != nil || next != nil {
			return nil, errors.New("it goes on after a line of ---; a file holds one plugin")
		}
	}
}

// check returns what is wrong with a spec. It also refuses a key that would have no effect, since the person would
// count on it.
func (s spec) check() error {
	hasFenceKeys := s.AllowedPaths != nil || s.ReadOnlyPaths != nil || s.PassEnv != nil ||
		s.AllowedHosts != nil || s.Network != nil || cmp.Or(s.ReadOnly, s.Sandbox) != nil
	envValues := strings.Join(slices.Collect(maps.Values(s.Env)), "\n")
	switch {
	case s.Version > 1:
		return fmt.Errorf("it has version %d; upgrade Drawbridge", s.Version)
	case !plainName().MatchString(s.Name):
		return errors.New("its name must have up to 64 letters, digits, _ and -")
	case (len(s.Command) == 0) == (s.URL == ""):
		return errors.New("it needs either a command or a url")
	case s.URL != "" && (s.isTemplate() || s.Env != nil || s.Cwd != "" || hasFenceKeys):
		return errors.New("a url goes only with tokenEnv, headers, timeout, prefix, allow and deny: " +
			"what runs elsewhere cannot be fenced")
	case s.URL == "" && s.Headers != nil:
		return errors.New("only a url has headers")
	case strings.Contains(fmt.Sprint(s.Headers), "${"):
		return errors.New("nothing is filled in within headers; tokenEnv takes a token from a variable")
	case s.isTemplate() && (s.Allow != nil || s.Deny != nil || s.Prefix != nil):
		return errors.New("a description makes it a command template, which has no prefix, allow or deny; " +
			"for a server, remove the description")
	case !s.isTemplate() && (!s.Arguments.IsZero() || placeholder().MatchString(strings.Join(s.Command, " "))):
		return errors.New("a command template needs a description")
	case strings.Contains(envValues, "${") || spacedPlaceholder().MatchString(envValues):
		return errors.New("nothing is filled in within env; passEnv passes a variable on")
	}
	return nil
}

// checkUnder refuses a plugin that the managed policy does not allow. A remote one needs to be listed, or else to be on
// an allowed host.
func (s spec) checkUnder(ceiling *policy.Ceiling) error {
	if s.URL == "" {
		return ceiling.CheckPlugin(s.Command)
	}
	address, err := url.Parse(s.URL)
	if err != nil || ceiling.ListsPlugin([]string{s.URL}) {
		return nil //nolint:nilerr // Dialling says what is wrong with the address.
	}
	usualPort := 443
	if address.Scheme == "http" {
		usualPort = 80
	}
	endpoint, _ := policy.ParseEndpoint(address.Host, usualPort) // No entry allows the zero Endpoint.
	return cmp.Or(ceiling.CheckPlugin([]string{s.URL}), ceiling.CheckHost(endpoint.String()))
}
