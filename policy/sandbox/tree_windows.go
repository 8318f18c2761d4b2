package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

// Isolate keeps an unfenced program from the console and its signals.
func Isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

// KillTree ends an isolated process and those that it started.
func KillTree(p *os.Process) {
	system, _ := windows.GetSystemDirectory()
	// While the handle is open, no other process can get this process's ID.
	_ = p.WithHandle(func(uintptr) {
		_ = exec.Command(filepath.Join(system, "taskkill.exe"), "/t", "/f", "/pid", strconv.Itoa(p.Pid)).Run()
	})
	_ = p.Kill()
}

// AskToEnd returns false, since Windows has no way to ask a program to end.
func AskToEnd(*os.Process) bool { return false }
