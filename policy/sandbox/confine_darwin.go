package sandbox

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"syscall"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

var available = []string{Seatbelt}

// workerWrapper gives none: the worker stays outside, so that no command can end it. It proves that the profile is taken.
func workerWrapper(_ *policy.Policy, first *plan) ([]string, error) {
	switch first.Mechanism {
	case Bubblewrap, Landlock:
		return nil, errors.New("it is for Linux")
	case Seatbelt:
		argv := append(seatbeltCommand(first), "/usr/bin/true")
		if output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w: %s", err, output)
		}
	}
	return nil, nil
}

func prepareWorker() error { return nil }

// A confiner starts each command through sandbox-exec.
type confiner struct {
	number  uint64
	wrapper []string
}

func (c *confiner) apply(next *plan) error {
	if next.Mechanism == Seatbelt {
		c.wrapper = seatbeltCommand(next)
	}
	return nil
}

func (c *confiner) spawn(_ uint64, command *Command, attributes *syscall.ProcAttr) (int, error) {
	return forkExec(slices.Concat(c.wrapper, command.Argv), attributes)
}

// members are the processes in the command's session, and their descendants. macOS
// has no way to follow one that leaves the session and whose parent ends.
func (f *family) members() (pids []int) {
	const zombie = 5
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", unix.Getuid())
	for found := -1; found < len(pids); {
		found = len(pids)
		for _, p := range all {
			pid := int(p.Proc.P_pid)
			if session, _ := unix.Getsid(
				pid,
			); (session == f.leader || slices.Contains(pids, int(p.Eproc.Ppid))) && p.Proc.P_stat != zombie &&
				!slices.Contains(pids, pid) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func killOrphans(uint64) {}

func mayHaveDescendants() bool { return true }

// A memoryMark is empty on macOS, where commands can make no shared memory that outlasts them.
type memoryMark struct{}

func markMemory() memoryMark { return memoryMark{} }

func (*family) freeMemory(*plan) {}

func (*family) exceedsMemory(pids []int, p *plan) bool {
	limit := p.MaxMemory
	for _, pid := range pids {
		if memory, err := (&process.Process{Pid: int32(pid)}).MemoryInfo(); err == nil {
			limit -= int64(memory.RSS)
		}
	}
	return limit < 0
}

func physicalMemory() int64 {
	size, _ := unix.SysctlUint64("hw.memsize")
	return int64(size)
}
