// Package bridge is the MCP runtime that every bridge runs on.
//
// A bridge's main calls Main with its tools. A tool is an input struct, a Spec and a function: start at NewTool.
// A message is read in stdio.go and decoded in request.go, every call then takes the one path in call.go, and its
// reply is written in output.go.
package bridge

import (
	"cmp"
	"context"
	"reflect"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/args"
)

// An Effect is the most that a tool can do. It sets the tool's annotations and how it is audited.
type Effect int

// The effects.
const (
	Reads   Effect = iota // changes nothing
	Adds                  // changes something, but takes nothing away
	Changes               // may overwrite or remove
)

// A Spec describes a tool.
type Spec struct {
	Name        string
	Description string
	Effect      Effect
	// ListedAs, if set, is the effect that clients are told of. Effect still decides how calls are audited.
	ListedAs *Effect
	// Idempotent says that the same call, made again, changes nothing more.
	Idempotent bool
	// OpenWorld says that the tool can reach beyond this machine.
	OpenWorld bool
	// WritesFiles marks a tool that only changes the person's files. It is unlisted while no folder is writable.
	// The policy then refuses each path, and names the folder to allow.
	WritesFiles bool
	// Acts marks a tool that changes something else of the person's, such as their app.
	// Under READ_ONLY it is unlisted and refused.
	Acts bool
	// Stops marks a tool that only ends work. It also runs when the settings are wrong or the call cannot be recorded.
	Stops bool
	// App is the URI of the Page that a client shows for its result.
	App string
}

// A Tool is a Spec with the shape of its arguments and its function. NewTool and its siblings make one.
type Tool struct {
	Spec
	input *args.Shape
	run   func(ctx context.Context, input reflect.Value) (Reply, error)
}

// An ID is text that a client may also send as a whole number.
type ID = args.ID

// NewTool returns a tool whose arguments are the fields of In. See args.Of for the tags that describe them.
//
// The first line of an error from run goes on the audit chain, so any file content belongs on later lines.
func NewTool[In any](spec Spec, run func(ctx context.Context, in In) (Reply, error)) Tool {
	return Tool{
		Spec:  spec,
		input: args.Of(reflect.TypeFor[In]()),
		run: func(ctx context.Context, input reflect.Value) (Reply, error) {
			in, _ := reflect.TypeAssert[In](input)
			return run(ctx, in)
		},
	}
}

// NewToolWithSchema returns a tool whose JSON Schema comes from elsewhere. run must check its arguments against that.
func NewToolWithSchema(spec Spec, schema []byte, run func(ctx context.Context, arguments any) (Reply, error)) Tool {
	tool := NewTool(spec, run)
	tool.input = args.OfSchema(schema)
	return tool
}

// NewDeclaredTool returns a tool whose arguments are declared at run time, and checked as NewTool's are. run gets
// those that were given, by name.
func NewDeclaredTool(spec Spec, fields []args.Field, run func(context.Context, map[string]any) (Reply, error)) Tool {
	return Tool{
		Spec:  spec,
		input: args.OfFields(fields),
		run: func(ctx context.Context, input reflect.Value) (Reply, error) {
			return run(ctx, args.FieldValues(fields, input))
		},
	}
}

// definition returns the tool as a client sees it. It leaves out each hint that has its default in MCP, or no meaning
// for this tool.
func (t Tool) definition() mcp.Tool {
	tool := mcp.NewToolWithRawSchema(t.Name, t.Description, t.input.Schema())
	effect := *cmp.Or(t.ListedAs, &t.Effect)
	tool.Annotations = mcp.ToolAnnotation{
		Title:         titleOf(t.Name),
		ReadOnlyHint:  new(effect == Reads),
		OpenWorldHint: new(t.OpenWorld),
	}
	if effect != Reads {
		tool.Annotations.DestructiveHint = new(effect == Changes)
		if t.Idempotent {
			tool.Annotations.IdempotentHint = new(true)
		}
	}
	if t.App != "" {
		// Hosts that were built on the draft of MCP Apps know only the flat key.
		tool.Meta = mcp.NewMetaFromMap(
			map[string]any{"ui": map[string]any{"resourceUri": t.App}, "ui/resourceUri": t.App},
		)
	}
	return tool
}

// titleOf returns a tool's name as a client shows it to the person: "Invoke IPC" for invoke_ipc.
func titleOf(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '_' || r == '-' })
	for i, word := range words {
		switch {
		case word == "ipc", word == "soc2":
			words[i] = strings.ToUpper(word)
		case i == 0, word == "claude", word == "desktop":
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, " ")
}
