package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// available lists this system's mechanisms, best first.
var available = []string{Seatbelt}

// workerWrapper checks that Seatbelt accepts the plan's profile. It returns no wrapper, since the worker stays outside
// the fence, where no command can end it.
func workerWrapper(_ *policy.Policy, first *plan) ([]string, error) {
	switch first.Mechanism {
	case Bubblewrap, Landlock:
		return nil, errors.New("it is for Linux")
	case Seatbelt:
		argv := append(seatbeltCommand(first, nil), "/usr/bin/true")
		if output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w: %s", err, output)
		}
	}
	return nil, nil
}

func prepareWorker() error { return nil }

// A confiner starts each command through sandbox-exec.
type confiner struct {
	handOver func(files ...int) error
	plan     *plan
}

// apply puts a plan in force for the commands that start from now on.
func (c *confiner) apply(next *plan) error {
	c.plan = next
	return nil
}

// spawn starts a command inside the fence, and returns its process ID.
func (c *confiner) spawn(_ uint64, command *Command, attributes *syscall.ProcAttr) (int, error) {
	if c.plan.Mechanism != Seatbelt {
		return forkExec(command.Argv, attributes)
	}
	argv, err := wrappedArgv(seatbeltCommand(c.plan, newProjectsOf(command, ondisk.Exists)), command.Argv, attributes)
	if err != nil {
		return 0, err
	}
	return forkExec(argv, attributes)
}

// members returns the processes in the command's session, and their descendants. macOS has no way to follow one that
// leaves the session and whose parent ends.
func (f *family) members() (pids []int) {
	const zombie = 5
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", unix.Getuid())
	for found := -1; found < len(pids); {
		found = len(pids)
		for _, p := range all {
			pid := int(p.Proc.P_pid)
			session, _ := unix.Getsid(pid)
			isMember := session == f.leader || slices.Contains(pids, int(p.Eproc.Ppid))
			if isMember && p.Proc.P_stat != zombie && !slices.Contains(pids, pid) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// killOrphans does nothing on macOS, where a dead worker's commands cannot be found.
func killOrphans(uint64) {}

// mayHaveDescendants is always true on macOS, where orphans do not become the worker's children.
func mayHaveDescendants() bool { return true }

// A memoryMark is empty on macOS, where commands can make no shared memory that outlasts them.
type memoryMark struct{}

func markMemory() memoryMark { return memoryMark{} }

func (*family) freeMemory(*plan) {}

// exceedsMemory reports whether these processes together hold more than the plan's limit.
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

// serveListener is never called on macOS, whose worker has no listener to hand over.
func (*workerHandle) serveListener(_, _ *os.File) {}

// environmentOf returns what can be read of a process's environment.
func environmentOf(pid string) []byte {
	number, _ := strconv.Atoi(pid)
	environment, _ := unix.SysctlRaw("kern.procargs2", number)
	return environment
}
