//go:build !linux

package sandbox

import "os/exec"

// dieWithParent does nothing, since only Linux can signal a child when its parent ends. StartOwned works alone here.
func dieWithParent(*exec.Cmd) {}
