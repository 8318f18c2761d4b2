// Drawbridge-finder looks for secrets with gitleaks, and for packages with osv-scalibr, in text that compliance-bridge
// sends it. It is a program of its own because those libraries would double the bridge's memory. Build it with the tag
// gore2regex, without which it is several times slower.
package main

import (
	"log"
	"os"
	"runtime/debug"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/lockfiles"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/wire"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/secrets"
)

func main() {
	log.SetFlags(0)
	debug.SetGCPercent(400) // The process is short-lived, so it trades memory for speed.
	serve := secrets.Serve
	if slices.Contains(os.Args[1:], wire.ListPackages) {
		serve = lockfiles.Serve
	}
	if err := serve(os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}
