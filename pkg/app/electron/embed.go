// Package electron is the npm package drawbridge-electron, whose code also goes into an app through its debugger.
package electron

import (
	"embed"
	"fmt"
)

//go:embed agent.js watch.js describe.js
var modules embed.FS

// Module gives an expression for the exports of one. Any other that it needs comes from the require in scope.
func Module(name string, needs ...string) string {
	source, _ := modules.ReadFile(name)
	own := ""
	for _, need := range needs {
		own += fmt.Sprintf("%q: %s,", "./"+need, Module(need))
	}
	return fmt.Sprintf(
		"((own, module) => { ((require) => {\n%s\n})((name) => own[name] ?? require(name)); return module.exports })({%s}, {})",
		source,
		own,
	)
}
