// Package args checks the arguments of a tool call, and binds them to Go values.
//
// Start at Shape. Of, OfFields and OfSchema make one, Shape.Schema describes it to a client, and Shape.Bind takes
// what the client sent.
package args

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// The JSON Schema types that an argument can have.
const (
	typeString  = "string"
	typeInteger = "integer"
	typeNumber  = "number"
	typeBoolean = "boolean"
	typeArray   = "array"
	typeObject  = "object"
)

// An ID is text that a client may also send as a whole number.
type ID string

// A Shape describes one argument, or all of a tool's. It is safe for concurrent use.
//
// Its exported fields marshal as JSON Schema, in the subset that every client takes: no unions, no null and no
// references.
type Shape struct {
	Type        string   `json:"type,omitempty"` // empty if any value will do
	Description string   `json:"description,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	Items       *Shape   `json:"items,omitzero"`
	Properties  members  `json:"properties,omitzero"`
	Required    []string `json:"required,omitempty"`
	Values      *Shape   `json:"additionalProperties,omitzero"` // set for a map

	goType reflect.Type
	// min and max bound an integer, or the length of a list.
	min, max *int64
	// auditsDigest says that the audit chain gets only the size and hash of a string.
	auditsDigest bool
	// foreignSchema is a schema from elsewhere, which stands in for all of the above.
	foreignSchema []byte
}

// members are an object's properties. They keep the order of the struct's fields, in which a model then writes them.
type members []member

type member struct {
	name  string
	shape *Shape
	index []int // of the struct's field
}

// MarshalJSON writes the members as one object.
func (m members) MarshalJSON() ([]byte, error) {
	object := []byte{'{'}
	for i, member := range m {
		if i > 0 {
			object = append(object, ',')
		}
		object = strconv.AppendQuote(object, member.name)
		object = append(object, ':')
		object = append(object, member.shape.Schema()...)
	}
	return append(object, '}'), nil
}

func (m members) names() []string {
	names := make([]string, len(m))
	for i, member := range m {
		names[i] = member.name
	}
	return names
}

// Of returns the shape of a struct whose fields are a tool's arguments, described by tags:
//
//	json:"name"      required; optional with ",omitempty"
//	help:"..."       the description
//	enum:"a,b"       the values that a string may have
//	min:"1"          the least number, or the fewest items
//	max:"100"        the greatest number, or the most items
//	audit:"digest"   on the audit chain only as size and hash
//
// A pointer tells an argument that is absent from one that is zero. Of panics on a type or a tag that cannot be used,
// which any test of the bridge then shows.
func Of(t reflect.Type) *Shape { return shapeOf(t, "") }

// OfSchema returns a shape with a JSON Schema from elsewhere. It binds any object to an `any`, and leaves the checking
// of the members to the tool.
func OfSchema(schema []byte) *Shape {
	return &Shape{goType: reflect.TypeFor[any](), foreignSchema: schema}
}

// shapeOf returns the shape of a field with this type and tag.
func shapeOf(t reflect.Type, tag reflect.StructTag) *Shape {
	s := &Shape{
		Description:  tag.Get("help"),
		goType:       t,
		min:          limitIn(tag, "min"),
		max:          limitIn(tag, "max"),
		auditsDigest: tag.Get("audit") == "digest",
	}
	if choices := tag.Get("enum"); choices != "" {
		s.Enum = strings.Split(choices, ",")
	}
	switch t.Kind() {
	case reflect.Pointer:
		return shapeOf(t.Elem(), tag)
	case reflect.Interface: // Any value will do.
	case reflect.String:
		s.Type = typeString
	case reflect.Int, reflect.Int64:
		s.Type = typeInteger
	case reflect.Float64:
		s.Type = typeNumber
	case reflect.Bool:
		s.Type = typeBoolean
	case reflect.Slice:
		s.Type = typeArray
		s.Items = Of(t.Elem())
		s.Items.auditsDigest = s.auditsDigest
	case reflect.Map:
		s.Type = typeObject
		s.Values = Of(t.Elem())
		s.Values.auditsDigest = s.auditsDigest
	case reflect.Struct:
		s.Type = typeObject
		s.Properties, s.Required = membersOf(t)
	default:
		panic(fmt.Sprintf("bridge: an argument cannot be a %s", t))
	}
	return s
}

// membersOf returns a member for each field of a struct and of those that it embeds, and the required ones' names.
func membersOf(t reflect.Type) (all members, required []string) {
	all = members{} // The schema of a tool without arguments still has "properties".
	for _, field := range reflect.VisibleFields(t) {
		if field.Anonymous {
			continue
		}
		name, option, _ := strings.Cut(field.Tag.Get("json"), ",")
		all = append(all, member{name: name, shape: shapeOf(field.Type, field.Tag), index: field.Index})
		if option != "omitempty" {
			required = append(required, name)
		}
	}
	return all, required
}

// limitIn returns the number under key in a tag, or nil if there is none.
func limitIn(tag reflect.StructTag, key string) *int64 {
	written, found := tag.Lookup(key)
	if !found {
		return nil
	}
	limit, err := strconv.ParseInt(written, 10, 64)
	if err != nil {
		panic(fmt.Sprintf("bridge: the tag %s:%q is not a number", key, written))
	}
	return &limit
}

// Schema returns the shape as JSON Schema.
func (s *Shape) Schema() []byte {
	if s.foreignSchema != nil {
		return s.foreignSchema
	}
	schema, err := json.Marshal(s)
	if err != nil {
		panic(err)
	}
	return schema
}
