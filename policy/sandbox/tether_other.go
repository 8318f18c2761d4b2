//go:build !linux

package sandbox

import "os/exec"

// dieWithParent leaves it to the program, which finds its pipes closed.
func dieWithParent(*exec.Cmd) {}
