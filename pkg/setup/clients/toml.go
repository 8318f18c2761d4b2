package clients

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
)

// Codex keeps its config in TOML. A Config edits that as JSON like any other, and on saving rewrites the tables of just
// those servers that have changed, so that all other lines stay as they are.

// tomlAsJSON returns a TOML document as JSON. Its error does not quote the document, which holds secrets.
func tomlAsJSON(content string) (string, error) {
	document := map[string]any{}
	if err := toml.Unmarshal([]byte(content), &document); err != nil {
		mistake := &SyntaxError{Format: "TOML", Cause: "something that does not belong there", Fix: "correct it there"}
		if decoding, hasPlace := errors.AsType[*toml.DecodeError](err); hasPlace {
			mistake.Line, mistake.Column = decoding.Position()
			return "", mistake
		}
		return "", errors.New("it is not valid TOML: a key or a table may be there twice")
	}
	encoded, err := json.Marshal(document, json.Deterministic(true))
	return string(encoded), err
}

// tomlValue returns a JSON value as the TOML encoder takes it. A whole number stays one.
func tomlValue(value gjson.Result) any {
	switch {
	case value.IsObject():
		table := map[string]any{}
		for key, member := range value.Map() {
			table[key] = tomlValue(member)
		}
		return table
	case value.Type == gjson.Number && !strings.ContainsAny(value.Raw, ".eE"):
		return value.Int()
	}
	return value.Value()
}

// asTOML returns the file's text with the servers as they are now.
func (c *Config) asTOML() (string, error) {
	key := c.Keys[0]
	before, _ := tomlAsJSON(c.tomlText) // It was parsed when it was read.
	was, now := gjson.Get(before, key).Map(), c.Whole().Get(key).Map()
	isChanged := func(name string) bool { return !reflect.DeepEqual(was[name].Value(), now[name].Value()) }

	var text, held strings.Builder // held has the comments and blank lines, which belong to what follows them.
	isDropped := false
	for line := range strings.Lines(c.tomlText) {
		trimmed := strings.TrimSpace(line)
		if trimmed == "" || trimmed[0] == '#' {
			held.WriteString(line)
			continue
		}
		if header, err := tomlAsJSON(line); trimmed[0] == '[' && err == nil {
			names := gjson.Get(header, key+".@keys").Array()
			isDropped = len(names) == 1 && isChanged(names[0].Str)
		}
		if !isDropped {
			text.WriteString(held.String() + line)
		} else if strings.Contains(held.String(), "#") {
			text.WriteString(held.String())
		}
		held.Reset()
	}
	result := text.String() + held.String()
	for _, name := range slices.DeleteFunc(c.Names(), func(name string) bool { return !isChanged(name) }) {
		tables, err := toml.Marshal(map[string]any{key: map[string]any{name: tomlValue(now[name])}})
		if err != nil {
			return "", err
		}
		added := strings.TrimPrefix(string(tables), "["+key+"]\n")
		if result = strings.TrimRight(result, "\r\n"); result != "" {
			added = "\n\n" + added
		}
		result += strings.ReplaceAll(added, "\n", c.newline)
	}
	return result, c.checkTOML(result)
}

// checkTOML returns an error unless a text says just what the config does. It may not where a server was written
// inline.
func (c *Config) checkTOML(text string) error {
	meaning := func(document gjson.Result) map[string]any {
		all, _ := document.Value().(map[string]any)
		if len(document.Get(c.Keys[0]).Map()) == 0 {
			delete(all, c.Keys[0])
		}
		return all
	}
	written, err := tomlAsJSON(text)
	if err != nil || !reflect.DeepEqual(meaning(gjson.Parse(written)), meaning(c.Whole())) {
		return fmt.Errorf(
			"its servers are not each a table of the form [%s.NAME]; write them so, and try again",
			c.Keys[0],
		)
	}
	return nil
}
