// Drawbridge-finder looks for secrets with gitleaks, in text that compliance-bridge sends it. It is a program of its
// own because gitleaks would double the bridge's memory. Build it with the tag gore2regex, without which it is several
// times slower.
package main

import (
	"log"
	"os"
	"runtime/debug"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/secrets"
)

func main() {
	log.SetFlags(0)
	debug.SetGCPercent(400) // The process is short-lived, so it trades memory for speed.
	if err := secrets.Serve(os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}
