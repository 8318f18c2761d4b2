//go:build !linux

package sandbox

import "os/exec"

// dieWithParent has no means here, so StartOwned works alone.
func dieWithParent(*exec.Cmd) {}
