// Package bridge is the MCP runtime that every bridge runs on.
//
// A bridge's main calls Main with its tools. A tool is an input struct, a Spec
// and a function: see NewTool. Every call then takes the one path in call.go.
package bridge

import (
	"context"
	"reflect"

	"github.com/mark3labs/mcp-go/mcp"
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

// A Tool is a Spec with its input and its function.
type Tool struct {
	Spec
	input *shape
	run   func(ctx context.Context, input reflect.Value) (Reply, error)
}

// An ID is text that a client may also send as a whole number.
type ID string

// NewTool makes a tool. The fields of In are its arguments, described by tags:
//
//	json:"name"      required; optional with ",omitempty"
//	help:"..."       the description
//	enum:"a,b"       the values that a string may have
//	min:"1"          the least number, or the fewest items
//	max:"100"        the greatest number, or the most items
//	audit:"digest"   on the audit chain only as size and hash
//
// The first line of an error from run goes on the audit chain, so any file
// content belongs on later lines.
func NewTool[In any](spec Spec, run func(ctx context.Context, in In) (Reply, error)) Tool {
	return Tool{
		Spec:  spec,
		input: shapeOf(reflect.TypeFor[In](), ""),
		run: func(ctx context.Context, input reflect.Value) (Reply, error) {
			in, _ := reflect.TypeAssert[In](input)
			return run(ctx, in)
		},
	}
}

// NewGivenTool makes a tool whose schema comes from elsewhere. run must check its arguments against that.
func NewGivenTool(spec Spec, schema []byte, run func(ctx context.Context, arguments any) (Reply, error)) Tool {
	tool := NewTool(spec, run)
	tool.input.given = schema
	return tool
}

// definition leaves out each hint that has its default in MCP, or no meaning for this tool.
func (t Tool) definition() mcp.Tool {
	tool := mcp.NewToolWithRawSchema(t.Name, t.Description, t.input.schema())
	tool.Annotations = mcp.ToolAnnotation{ReadOnlyHint: new(t.Effect == Reads), OpenWorldHint: new(t.OpenWorld)}
	if t.Effect != Reads {
		tool.Annotations.DestructiveHint = new(t.Effect == Changes)
		if t.Idempotent {
			tool.Annotations.IdempotentHint = new(true)
		}
	}
	if t.App != "" {
		tool.Meta = mcp.NewMetaFromMap(map[string]any{"ui": map[string]any{"resourceUri": t.App}})
	}
	return tool
}
