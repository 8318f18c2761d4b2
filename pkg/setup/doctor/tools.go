package doctor

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
)

// The names that clients accept.
var (
	validToolName     = lazy.Regexp(`^[a-zA-Z0-9_-]{1,64}$`)
	validArgumentName = lazy.Regexp(`^[a-zA-Z0-9_.-]{1,64}$`)
)

// checkTools finds the tools in the server's list that its client rejects or mishandles.
func (s *server) checkTools() {
	isDesktop := s.client == clients.Desktop
	if s.client != clients.Code { // Claude Code renames such tools.
		item := fault("tool-name", "the client rejects these tool names", "use 1 to 64 letters, digits, _ and -")
		s.addForTools(item, func(name string, _ gjson.Result) bool { return !validToolName().MatchString(name) })
	}

	seen := map[string]bool{}
	item := fault("tool-name", "it lists these tools twice", "give each its own name")
	s.addForTools(item, func(name string, _ gjson.Result) bool {
		isRepeat := seen[name]
		seen[name] = true
		return isRepeat
	})

	item = fault("tool-schema", "the client rejects these tools' input schemas",
		`make the schema's top a plain "type": "object", with no oneOf, anyOf or allOf`)
	s.addForTools(item, func(_ string, schema gjson.Result) bool {
		isCombination := len(schema.Get("[oneOf,anyOf,allOf]").Array()) > 0
		return schema.Get("type").Str != "object" || isDesktop && isCombination
	})

	item = fault("tool-schema", "the client rejects an argument's name in these tools",
		"use 1 to 64 letters, digits, _, . and -")
	s.addForTools(item, func(_ string, schema gjson.Result) bool {
		isInvalid := func(name gjson.Result) bool { return !validArgumentName().MatchString(name.Str) }
		return slices.ContainsFunc(schema.Get("properties.@keys").Array(), isInvalid)
	})

	if isDesktop {
		item = warning("tool-schema", "these tools have an argument of several types, which Desktop can mishandle",
			"give each argument one type")
		s.addForTools(item, func(_ string, schema gjson.Result) bool {
			return slices.ContainsFunc(schema.Get("properties.@values.#.type").Array(), gjson.Result.IsArray)
		})
	}
}

// addForTools adds a finding that names the tools to which applies returns true, if there are any. It calls applies
// with each tool's name and input schema, in the order of the list.
func (s *server) addForTools(item Item, applies func(name string, schema gjson.Result) bool) {
	const maxName, maxList = 80, 300
	var names []string
	for _, tool := range s.tools {
		if name := tool.Get("name").Str; applies(name, tool.Get("inputSchema")) {
			names = append(names, strconv.Quote(reply.Clip(name, maxName)))
		}
	}
	if len(names) == 0 {
		return
	}
	item.Text += ": " + reply.Clip(strings.Join(names, ", "), maxList)
	item.Fix += "; that is for the server's author, unless a newer version has it"
	s.add(item)
}
