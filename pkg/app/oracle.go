package app

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/schemas"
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
			compiled:    sync.OnceValues(func() (*jsonschema.Schema, error) { return schemas.Compile(schema) }),
		})
	}
	return all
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

// A ListedOracle is an oracle as the model is told of it.
type ListedOracle struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Tier        string          `json:"tier"`
	Schema      json.RawMessage `json:"schema"`
}

// An OracleList has the oracles that the policy lets the model call.
type OracleList struct {
	Oracles []ListedOracle `json:"oracles"`
}

// mayAsk reports whether the policy allows an oracle's tier.
func (s *Service) mayAsk(o Oracle) bool { return o.Tier == Query || !s.policy.ReadOnly }

// Oracles lists the app's oracles.
func (s *Service) Oracles(ctx context.Context) (OracleList, error) {
	list := OracleList{Oracles: []ListedOracle{}}
	a, err := s.attached(ctx)
	if err != nil {
		return list, err
	}
	for _, o := range a.oracles {
		if s.mayAsk(o) {
			list.Oracles = append(
				list.Oracles,
				ListedOracle{Name: o.Name, Description: o.Description, Tier: o.Tier, Schema: o.Schema},
			)
		}
	}
	return list, nil
}

// AskByName is Ask for the oracle that has a name now.
func (s *Service) AskByName(ctx context.Context, name string, arguments map[string]any) (any, error) {
	a, err := s.attached(ctx)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(a.oracles, func(o Oracle) bool { return o.Name == name })
	switch {
	case at < 0:
		return nil, fmt.Errorf("the app has no oracle %.100q; leave the name out to list them", name)
	case !s.mayAsk(a.oracles[at]):
		return nil, s.policy.RefuseActing("app")
	case arguments == nil:
		arguments = map[string]any{}
	}
	return s.Ask(ctx, a.oracles[at], arguments)
}
