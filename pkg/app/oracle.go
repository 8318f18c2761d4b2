package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/guard"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// The tiers of what can be done in an app.
const (
	Query       = "query"
	Action      = "action"
	Destructive = "destructive"
)

// An Oracle is a tool that the app declares.
type Oracle struct {
	Name, Description string
	// Tier is Query, Action or Destructive.
	Tier string
	// Schema is the JSON Schema of its arguments.
	Schema []byte

	compiled func() (*jsonschema.Schema, error) // compiles Schema at its first use
}

// oraclesIn returns the oracles in the list that an app sends in its handshake.
func oraclesIn(declarations gjson.Result) (all []Oracle) {
	for _, declared := range declarations.Array() {
		schema := cmp.Or(declared.Get("schema").Raw, `{"type":"object"}`)
		all = append(all, Oracle{
			Name:        declared.Get("name").Str,
			Description: reply.Clip(declared.Get("description").Str, 2000),
			Tier:        declared.Get("tier").Str,
			Schema:      []byte(schema),
			compiled:    sync.OnceValues(func() (*jsonschema.Schema, error) { return compileSchema(schema) }),
		})
	}
	return all
}

// compileSchema compiles an app's JSON Schema, whose references may load no file and no address.
func compileSchema(schema string) (*jsonschema.Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(schema))
	if err := errors.Join(err, compiler.AddResource("oracle:", document)); err != nil {
		return nil, err
	}
	return compiler.Compile("oracle:")
}

// check returns an error unless the arguments fit the oracle's schema.
func (o Oracle) check(arguments any) error {
	schema, err := o.compiled()
	if err != nil {
		return fmt.Errorf("the app's schema for %s is not valid: %w", o.Name, err)
	}
	if err := schema.Validate(arguments); err != nil {
		_, reasons, _ := strings.Cut(err.Error(), "\n")
		return fmt.Errorf("the arguments do not fit the schema of %s:\n%s", o.Name, reply.Clip(reasons, 2000))
	}
	return nil
}

// Ask checks the arguments against an oracle's schema, calls it, and returns its result.
func (s *Service) Ask(ctx context.Context, o Oracle, arguments any) (any, error) {
	if err := o.check(arguments); err != nil {
		return nil, guard.MaskError(err)
	}
	a, err := s.attached(ctx)
	if err != nil {
		return nil, err
	}
	// The policy has judged the tier that was listed, and the app may have restarted since.
	if !slices.ContainsFunc(a.oracles, func(now Oracle) bool { return now.Name == o.Name && now.Tier == o.Tier }) {
		return nil, fmt.Errorf("the app has restarted, and %s has changed or gone; list the tools again", o.Name)
	}
	return a.run(ctx, oracleTimeout, o.Name, "oracle", cdp.Params{"name": o.Name, "args": arguments})
}
