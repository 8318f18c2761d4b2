package bridge

import (
	"context"
	"fmt"
	"reflect"
)

// FieldTypes are those that a Field can have.
var FieldTypes = map[string]reflect.Type{
	typeString:  reflect.TypeFor[*string](),
	typeInteger: reflect.TypeFor[*int64](),
	typeNumber:  reflect.TypeFor[*float64](),
	typeBoolean: reflect.TypeFor[*bool](),
}

// A Field is an argument that the person has declared.
type Field struct {
	Name, Type, Help string
	Enum             []string
	Optional         bool
}

// NewDeclaredTool checks its arguments as NewTool does. run gets those that were given.
func NewDeclaredTool(
	spec Spec,
	fields []Field,
	run func(ctx context.Context, given map[string]any) (Reply, error),
) Tool {
	members := make([]reflect.StructField, len(fields))
	for i, f := range fields {
		name := f.Name
		if f.Optional {
			name += ",omitempty"
		}
		tag := fmt.Sprintf("json:%q help:%q", name, f.Help)
		members[i] = reflect.StructField{
			Name: fmt.Sprint("Field", i),
			Type: FieldTypes[f.Type],
			Tag:  reflect.StructTag(tag),
		}
	}
	arguments := shapeOf(reflect.StructOf(members), "")
	for i, f := range fields {
		arguments.Properties[i].shape.Enum = f.Enum
	}
	return Tool{Spec: spec, input: arguments, run: func(ctx context.Context, input reflect.Value) (Reply, error) {
		given := map[string]any{}
		for i, f := range fields {
			if !input.Field(i).IsNil() {
				given[f.Name] = input.Field(i).Elem().Interface()
			}
		}
		return run(ctx, given)
	}}
}
