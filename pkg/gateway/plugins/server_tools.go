package plugins

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
)

// The most that is taken of a server's list of tools.
const (
	maxTools          = 1000
	maxDefinitionSize = 64 << 10
)

// offer returns the server's tools that its allow and deny let through, with a placeholder for each one whose
// definition waits for approval. A placeholder calls wake when it has asked for that.
func (s *server) offer(ctx context.Context, wake func()) offer {
	listing, downErr := s.Listing()
	definitions, unfitErr := definitionsOf(listing.Tools, s.allows)
	tools, held, pinErr := s.pins.offer(ctx, definitions, wake, s.tool)
	return offer{
		tools:       tools,
		fingerprint: fmt.Sprint(definitions, held),
		problem:     errors.Join(s.whyDown(downErr), unfitErr, s.checkGlobs(listing.Tools), pinErr),
	}
}

// definitionsOf returns the JSON that a model would see of each allowed tool, by the server's own name for it. The
// error names the tools that are left out as unfit.
func definitionsOf(tools []gjson.Result, allows func(name string) bool) (map[string]string, error) {
	definitions := map[string]string{}
	var unfit []error
	for _, tool := range tools[:min(len(tools), maxTools)] {
		name := tool.Get("name").Str
		if !allows(name) {
			continue
		}
		definition := jsontext.Value(tool.Get("{description,inputSchema,annotations}").Raw)
		if tool.Get("inputSchema.type").Str != "object" || len(definition) > maxDefinitionSize ||
			!definition.IsValid() {
			const format = "its tool %.64q is left out: its schema is no object, or over %d KB"
			unfit = append(unfit, fmt.Errorf(format, name, maxDefinitionSize>>10))
			continue
		}
		definitions[name] = string(definition)
	}
	return definitions, errors.Join(unfit...)
}

// checkGlobs returns an error for each glob in allow or deny that matches no tool, since it is probably misspelt.
func (s *server) checkGlobs(tools []gjson.Result) error {
	if tools == nil {
		return nil
	}
	var unused []error
	for _, glob := range slices.Concat(s.Allow, s.Deny) {
		matches := func(tool gjson.Result) bool { return s.matches(glob, tool.Get("name").Str) }
		if !slices.ContainsFunc(tools, matches) {
			unused = append(unused, fmt.Errorf("%q in its allow or deny matches none of its tools", glob))
		}
	}
	return errors.Join(unused...)
}

// fullName returns the server's own name for a tool with the plugin's prefix. The Host makes that fit for clients.
func (s *server) fullName(ownName string) string {
	prefix := s.Name
	if s.Prefix != nil {
		prefix = *s.Prefix
	}
	if prefix != "" && !strings.HasSuffix(prefix, "_") && !strings.HasSuffix(prefix, "-") {
		prefix += "_"
	}
	return prefix + ownName
}

// matches reports whether a glob matches a tool by its own name or a listed one, in any letter case.
func (s *server) matches(glob, ownName string) bool {
	full := s.fullName(ownName)
	matches := func(name string) bool {
		return doublestar.MatchUnvalidated(strings.ToLower(glob), strings.ToLower(name))
	}
	// A name with a hash counts only when it is written out, since a glob could match the hash by chance.
	return matches(ownName) || matches(plainListed(full)) || strings.EqualFold(glob, distinctListed(full))
}

// allows reports whether the plugin's allow and deny let a tool through.
func (s *server) allows(ownName string) bool {
	matches := func(glob string) bool { return s.matches(glob, ownName) }
	isAllowed := s.Allow == nil || slices.ContainsFunc(s.Allow, matches)
	return ownName != "" && isAllowed && !slices.ContainsFunc(s.Deny, matches)
}

// tool returns the tool that passes its calls to the server's.
func (s *server) tool(ownName string, definition gjson.Result) bridge.Tool {
	spec := bridge.Spec{
		Name:        s.fullName(ownName),
		Description: definition.Get("description").Str,
		Effect:      bridge.Changes,
		OpenWorld:   s.isOpenWorld,
	}
	// The person has accepted the server's hints. Only the fence's word spares a call the record of its start.
	hints := definition.Get("annotations")
	switch {
	case hints.Get("readOnlyHint").Bool() && s.isReadOnly:
		spec.Effect = bridge.Reads
	case hints.Get("readOnlyHint").Bool():
		spec.ListedAs = new(bridge.Reads)
	case hints.Get("destructiveHint").Type == gjson.False:
		spec.Effect = bridge.Adds
	}
	spec.Idempotent = hints.Get("idempotentHint").Bool()
	call := func(ctx context.Context, arguments any) (bridge.Reply, error) { return s.call(ctx, ownName, arguments) }
	return bridge.NewToolWithSchema(spec, []byte(definition.Get("inputSchema").Raw), call)
}
