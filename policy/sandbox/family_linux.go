package sandbox

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// A process carries its job's number as its soft limit on file locks, which Linux has not
// enforced since 2.4. It is inherited whatever becomes of the session, the parent or the
// environment, and the seccomp filter keeps a fenced process from changing it.
const markLimit = unix.RLIMIT_LOCKS

func markOf(pid int) uint64 {
	var limit unix.Rlimit
	_ = unix.Prlimit(pid, markLimit, nil, &limit) // someone else's process has no mark
	return limit.Cur
}

func setMark(job uint64) error {
	if err := unix.Prlimit(0, markLimit, &unix.Rlimit{Cur: job, Max: unix.RLIM_INFINITY}, nil); err != nil {
		return fmt.Errorf("commands cannot be tracked under a hard limit on file locks (ulimit -x): %w", err)
	}
	return nil
}

// processes gives the live processes with a wanted mark.
func processes(wanted func(mark uint64) bool) (pids []int) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(-1)
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil && pid != os.Getpid() && wanted(markOf(pid)) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (f *family) members() []int {
	return processes(func(mark uint64) bool { return mark == f.job })
}

func isOfWorker(mark, number uint64) bool { return mark>>32 == number>>32 }

// killOrphans ends what a worker leaves if it is killed.
func killOrphans(number uint64) {
	killAll(func() []int { return processes(func(mark uint64) bool { return isOfWorker(mark, number) }) })
}

// mayHaveDescendants spares the usual command a search: every orphan becomes the worker's child.
func mayHaveDescendants() bool {
	return !errors.Is(
		unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil),
		unix.ECHILD,
	)
}
