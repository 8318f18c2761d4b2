package testkit

import (
	"slices"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// Children returns the processes that a process has started.
func Children(t testing.TB, pid int) []*process.Process {
	t.Helper()
	children, err := (&process.Process{Pid: int32(pid)}).Children()
	Check(t, err)
	return children
}

// Descendants returns the processes that a process has started, and those that they have, and so on.
func Descendants(pid int) (all []*process.Process) {
	children, _ := (&process.Process{Pid: int32(pid)}).Children() // one that has just ended has none
	for _, child := range children {
		all = append(append(all, child), Descendants(int(child.Pid))...)
	}
	return all
}

// AllEnd fails the test unless each of these processes ends soon. It kills those that do not.
func AllEnd(t testing.TB, processes []*process.Process) {
	t.Helper()
	deadline := time.Now().Add(20 * time.Second)
	for _, p := range processes {
		for isAlive(p) && time.Now().Before(deadline) {
			time.Sleep(25 * time.Millisecond)
		}
		if isAlive(p) {
			line, _ := p.Cmdline()
			t.Errorf("process %d lives on: %.200s", p.Pid, line)
			_ = p.Kill()
		}
	}
}

func isAlive(p *process.Process) bool {
	isRunning, _ := p.IsRunning()
	status, _ := p.Status()
	return isRunning && !slices.Contains(status, process.Zombie)
}
