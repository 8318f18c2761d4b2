// Drawbridge-runner bundles and runs one skill's code for skills-bridge, which it talks to on its standard streams.
package main

import (
	"os"

	"github.com/drawbridge-mcp/drawbridge/pkg/skills/runner"
)

func main() { runner.Serve(os.Stdin, os.Stdout, os.Exit) }
