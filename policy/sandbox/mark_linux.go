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

// markOf returns the number of the job that a process belongs to.
func markOf(pid int) uint64 {
	var limit unix.Rlimit
	_ = unix.Prlimit(pid, markLimit, nil, &limit) // Another user's process has no mark.
	return limit.Cur
}

// setMark gives this process the mark that the commands it starts will inherit.
func setMark(job uint64) error {
	if err := unix.Prlimit(0, markLimit, &unix.Rlimit{Cur: job, Max: unix.RLIM_INFINITY}, nil); err != nil {
		return fmt.Errorf("commands cannot be tracked under a hard limit on file locks (ulimit -x): %w", err)
	}
	return nil
}

// processes returns the live processes with a wanted mark.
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

// members returns the IDs of the family's live processes.
func (f *family) members() []int {
	return processes(func(mark uint64) bool { return mark == f.job })
}

// isOfWorker reports whether a mark is the number of one of this worker's jobs.
func isOfWorker(mark, workerID uint64) bool { return mark>>32 == workerID>>32 }

// killOrphans ends what a worker leaves if it is killed.
func killOrphans(workerID uint64) {
	killAll(func() []int { return processes(func(mark uint64) bool { return isOfWorker(mark, workerID) }) })
}

// mayHaveDescendants reports whether the worker has any child. Every orphan becomes one, so the usual command that
// leaves nothing behind is spared a search of /proc.
func mayHaveDescendants() bool {
	err := unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return !errors.Is(err, unix.ECHILD)
}
