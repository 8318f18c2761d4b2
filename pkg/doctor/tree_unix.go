//go:build unix

package doctor

import (
	"os"
	"os/exec"
	"syscall"
)

// isolate also keeps it from the terminal, which a client does not give it.
func isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func killTree(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }

func askToEnd(p *os.Process) bool { return syscall.Kill(-p.Pid, syscall.SIGTERM) == nil }
