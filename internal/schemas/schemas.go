// Package schemas compiles the JSON Schemas that apps and plugins declare.
package schemas

import (
	"errors"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Compile compiles a JSON Schema that comes from elsewhere. Its references may load no file and no address.
func Compile(schema string) (*jsonschema.Schema, error) {
	const name = "arguments:"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(schema))
	if err := errors.Join(err, compiler.AddResource(name, document)); err != nil {
		return nil, err
	}
	return compiler.Compile(name)
}
