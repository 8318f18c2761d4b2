// Package electron is the npm package drawbridge-electron, whose code also goes into an app through its debugger.
package electron

import (
	"embed"
	"fmt"
)

//go:embed agent.js watch.js describe.js
var modules embed.FS

// Module returns a JavaScript expression for the exports of one of the package's files. The files named in needs are
// bundled with it; any other module comes from the require that is in scope where the expression is evaluated.
func Module(name string, needs ...string) string {
	const wrapper = "((own, module) => { ((require) => {\n%s\n})((name) => own[name] ?? require(name)); " +
		"return module.exports })({%s}, {})"
	source, _ := modules.ReadFile(name)
	bundled := ""
	for _, need := range needs {
		bundled += fmt.Sprintf("%q: %s,", "./"+need, Module(need))
	}
	return fmt.Sprintf(wrapper, source, bundled)
}
