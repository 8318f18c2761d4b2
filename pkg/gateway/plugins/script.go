package plugins

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/schemas"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills"
)

// describeTimeout is how long a script's code may take to say which tools it has.
const describeTimeout = 5 * time.Second

// A script is a plugin that is a file of JavaScript or TypeScript.
type script struct {
	*skills.Script
	pins pins
	// problem is why it has no tools, if its code has failed. It is not run again until it changes.
	problem error
}

// openScript returns the script in a source, and the function that ends its runs.
func (h *Host) openScript(s source) (_ *script, closeScript func()) {
	ctx, cancel := context.WithTimeout(context.Background(), describeTimeout)
	defer cancel()
	library := skills.Open(h.env.Policy, h.env.Audit, reply.MaxSize)
	opened, err := library.OpenScript(ctx, s.where, s.content)
	return &script{Script: opened, pins: h.pinsOf(s.name), problem: err}, library.Close
}

// offer returns the script's tools, under their own names.
func (s *script) offer(ctx context.Context, wake func()) offer {
	if s.problem != nil {
		return offer{problem: s.problem}
	}
	definitions, unfitErr := definitionsOf(s.Tools, func(name string) bool { return name != "" })
	tools, held, pinErr := s.pins.offer(ctx, definitions, wake, s.tool)
	return offer{tools: tools, fingerprint: fmt.Sprint(held), problem: errors.Join(unfitErr, pinErr)}
}

// tool returns the tool that checks its arguments, and runs the script.
func (s *script) tool(name string, definition gjson.Result) bridge.Tool {
	spec := bridge.Spec{Name: name, Description: definition.Get("description").Str, OpenWorld: s.IsOpenWorld()}
	if s.IsOpenWorld() { // It can change nothing here, but may elsewhere.
		spec.Effect = bridge.Changes
	}
	written := definition.Get("inputSchema").Raw
	compiled := sync.OnceValues(func() (*jsonschema.Schema, error) { return schemas.Compile(written) })
	return bridge.NewToolWithSchema(
		spec,
		[]byte(written),
		func(ctx context.Context, arguments any) (bridge.Reply, error) {
			schema, err := compiled()
			if err == nil {
				err = schema.Validate(arguments)
			}
			if err != nil {
				return bridge.Reply{}, fmt.Errorf("the arguments do not fit the tool's schema:\n%w", err)
			}
			encoded, _ := json.Marshal(arguments) // They were decoded from JSON.
			return bridge.Text(s.Call(ctx, name, string(encoded)))
		},
	)
}
