package main

import (
	"fmt"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

var verifyVerb = bridge.Verb{Usage: "verify ZIP", Summary: "Check an exported audit packet", Run: verifyPacket}

// verifyPacket checks the ZIP that its one argument names, and prints how far the packet can be trusted.
func verifyPacket(env bridge.Env, args []string) error {
	path, err := policy.TypedPath(args[0])
	if err != nil {
		return err
	}
	v, err := open(env).Verify(path)
	if err != nil {
		return fmt.Errorf("FAIL: %s: %w", args[0], err)
	}
	fmt.Printf("PASS: the %d files of run %s match its manifest.\nSHA-256: %s\n", v.Files, v.RunID, v.SHA256)
	if v.OnChain {
		fmt.Println("That hash is on this machine's audit chain.")
	} else {
		fmt.Println("It was made elsewhere. A whole packet can be forged, so compare that hash with the sender's.")
	}
	if !v.Complete {
		fmt.Println("The scan was incomplete; index.md says what was not checked.")
	}
	return nil
}
