package args

import (
	"fmt"
	"reflect"
)

// A Field is an argument that is declared at run time, as in a plugin's file, and not by a Go type.
type Field struct {
	Name string
	// Type is one for which IsFieldType holds.
	Type     string
	Help     string
	Enum     []string
	Optional bool
}

// IsFieldType reports whether a Field can have this type: string, integer, number or boolean.
func IsFieldType(name string) bool { return fieldType(name) != nil }

// fieldType returns the Go type to which a Field of this type is bound, or nil if there is none.
func fieldType(name string) reflect.Type {
	switch name {
	case typeString:
		return reflect.TypeFor[*string]()
	case typeInteger:
		return reflect.TypeFor[*int64]()
	case typeNumber:
		return reflect.TypeFor[*float64]()
	case typeBoolean:
		return reflect.TypeFor[*bool]()
	}
	return nil
}

// OfFields returns the shape of a tool with these arguments. FieldValues reads what it binds.
func OfFields(fields []Field) *Shape {
	structFields := make([]reflect.StructField, len(fields))
	for i, field := range fields {
		name := field.Name
		if field.Optional {
			name += ",omitempty"
		}
		structFields[i] = reflect.StructField{
			Name: fmt.Sprint("Field", i),
			Type: fieldType(field.Type),
			Tag:  reflect.StructTag(fmt.Sprintf("json:%q help:%q", name, field.Help)),
		}
	}
	shape := Of(reflect.StructOf(structFields))
	for i, field := range fields {
		shape.Properties[i].shape.Enum = field.Enum // A tag could not hold a choice with a comma.
	}
	return shape
}

// FieldValues returns, by name, the arguments that were given in an input that OfFields(fields) has bound.
func FieldValues(fields []Field, input reflect.Value) map[string]any {
	values := map[string]any{}
	for i, field := range fields {
		if value := input.Field(i); !value.IsNil() {
			values[field.Name] = value.Elem().Interface()
		}
	}
	return values
}
