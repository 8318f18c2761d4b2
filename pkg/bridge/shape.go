package bridge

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

// A shape describes one argument, or all of a tool's. It marshals as JSON Schema
// in the subset that every client takes: no unions, no null, no references.
type shape struct {
	Type        string   `json:"type,omitempty"` // none for any value
	Description string   `json:"description,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	Items       *shape   `json:"items,omitzero"`
	Properties  members  `json:"properties,omitzero"`
	Required    []string `json:"required,omitempty"`
	Values      *shape   `json:"additionalProperties,omitzero"`

	goType   reflect.Type
	min, max *int64
	digest   bool
	// given is a schema from elsewhere, which stands in for all of the above.
	given []byte
}

// members keep the order of the struct's fields, which is the order a model writes them in.
type members []member

type member struct {
	name  string
	shape *shape
	field []int
}

// MarshalJSON writes the members as one object.
func (m members) MarshalJSON() ([]byte, error) {
	object := []byte{'{'}
	for i, member := range m {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(append(strconv.AppendQuote(object, member.name), ':'), member.shape.schema()...)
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

// shapeOf panics on a type that cannot be an argument, which any test of the bridge then shows.
func shapeOf(t reflect.Type, tag reflect.StructTag) *shape {
	s := &shape{
		goType: t, Description: tag.Get("help"), digest: tag.Get("audit") == "digest",
		min: limitIn(tag, "min"), max: limitIn(tag, "max"),
	}
	if choices := tag.Get("enum"); choices != "" {
		s.Enum = strings.Split(choices, ",")
	}
	switch t.Kind() {
	case reflect.Pointer: // tells an argument that is absent from one that is zero
		return shapeOf(t.Elem(), tag)
	case reflect.Interface:
	case reflect.String:
		s.Type = typeString
	case reflect.Int, reflect.Int64:
		s.Type = typeInteger
	case reflect.Float64:
		s.Type = typeNumber
	case reflect.Bool:
		s.Type = typeBoolean
	case reflect.Slice:
		s.Type, s.Items = typeArray, shapeOf(t.Elem(), "")
		s.Items.digest = s.digest
	case reflect.Map:
		s.Type, s.Values = typeObject, shapeOf(t.Elem(), "")
		s.Values.digest = s.digest
	case reflect.Struct:
		s.Type, s.Properties = typeObject, members{}
		for _, field := range reflect.VisibleFields(t) {
			if field.Anonymous {
				continue
			}
			name, option, _ := strings.Cut(field.Tag.Get("json"), ",")
			s.Properties = append(s.Properties, member{name, shapeOf(field.Type, field.Tag), field.Index})
			if option != "omitempty" {
				s.Required = append(s.Required, name)
			}
		}
	default:
		panic(fmt.Sprintf("bridge: an argument cannot be a %s", t))
	}
	return s
}

func limitIn(tag reflect.StructTag, name string) *int64 {
	written, stated := tag.Lookup(name)
	if !stated {
		return nil
	}
	limit, err := strconv.ParseInt(written, 10, 64)
	if err != nil {
		panic(fmt.Sprintf("bridge: the tag %s:%q is not a number", name, written))
	}
	return &limit
}

func (s *shape) schema() []byte {
	if s.given != nil {
		return s.given
	}
	schema, err := json.Marshal(s)
	if err != nil {
		panic(err)
	}
	return schema
}
