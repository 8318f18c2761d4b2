//go:build unix

package sandbox

import (
	"os"
	"os/exec"
	"syscall"
)

// Isolate keeps an unfenced program from the terminal and its signals, and lets KillTree find what it starts.
func Isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// KillTree ends an isolated process and those that it started.
func KillTree(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }

// AskToEnd sends SIGTERM to an isolated process and those that it started, and reports whether it could.
func AskToEnd(p *os.Process) bool { return syscall.Kill(-p.Pid, syscall.SIGTERM) == nil }
