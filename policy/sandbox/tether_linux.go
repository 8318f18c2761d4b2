package sandbox

import (
	"os/exec"
	"syscall"
)

// dieWithParent has the kernel signal an isolated command when this process ends. That covers a system on which
// StartOwned has no watchdog.
func dieWithParent(cmd *exec.Cmd) { cmd.SysProcAttr.Pdeathsig = syscall.SIGTERM }
