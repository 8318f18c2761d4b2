package sandbox

import (
	"os/exec"
	"syscall"
)

// dieWithParent covers a system on which StartOwned has no watchdog.
func dieWithParent(cmd *exec.Cmd) { cmd.SysProcAttr.Pdeathsig = syscall.SIGTERM }
