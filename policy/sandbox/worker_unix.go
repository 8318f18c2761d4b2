//go:build unix

package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/docker/go-units"

	"github.com/drawbridge-mcp/drawbridge/policy/sandbox/standin"
)

const (
	workerVerb = "--fence-worker"
	bridgeFD   = 3

	watchInterval = 200 * time.Millisecond
)

// Serve runs the worker and then exits, if this process was started as a Fence's worker or one of git's stand-ins.
// Otherwise it returns at once.
func Serve() {
	standin.Serve()
	serveTrial()
	if len(os.Args) < 3 || os.Args[1] != workerVerb {
		return
	}
	if err := work(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// A worker starts commands, reaps them, holds them to their limits, and kills them when the bridge goes.
type worker struct {
	*wire
	confiner confiner
	plan     *plan
	planErr  error // no command may start under a plan that could not be applied

	mu       sync.Mutex
	families map[uint64]*family
	spawned  chan struct{} // wakes reap when a command has started
	watch    *time.Timer   // calls watchLimits while commands run
}

// A family is a command and all that it starts.
type family struct {
	job    uint64
	leader int  // the process ID of the command itself
	exited bool // the leader has ended
	killed bool
	cause  string // the limit for which it was killed, if any
	mark   memoryMark
	// isOverMemory says that its shared memory must be freed once it is gone.
	isOverMemory bool
	killedAt     time.Time
}

// work is the worker's main function. It serves the bridge's requests until the bridge's socket closes.
func work() error {
	if err := prepareWorker(); err != nil {
		return err
	}
	// A command may signal the worker, which must end only when the bridge's socket does.
	ignored := make(chan os.Signal, 1)
	signal.Notify(ignored, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGABRT)
	conn, err := newWire(os.NewFile(bridgeFD, "the bridge"))
	if err != nil {
		return err
	}
	var first request
	if err := conn.decoder.Decode(&first); err != nil {
		return err
	}
	w := &worker{wire: conn, plan: first.Plan, families: map[uint64]*family{}, spawned: make(chan struct{}, 1)}
	w.confiner.handOver = w.handOver
	if err := w.confiner.apply(w.plan); err != nil {
		return w.send(event{Failure: err.Error()})
	}
	_ = w.send(event{})
	go w.reap()
	for {
		var next request
		if w.decoder.Decode(&next) != nil {
			break
		}
		w.handle(next)
	}
	w.mu.Lock() // It is never unlocked, so that nothing else happens before the process exits.
	for _, f := range w.families {
		f.kill()
	}
	return nil
}

// handOver sends the bridge the descriptors of a new listener.
func (w *worker) handOver(files ...int) error {
	return w.send(event{Listener: true, Files: len(files)}, files...)
}

// handle carries out one request of the bridge.
func (w *worker) handle(r request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch f := w.families[r.Job]; {
	case r.Network != nil:
		go w.answerNetwork(r.Job, r.Network)
	case r.Plan != nil:
		w.plan = r.Plan
		w.planErr = w.confiner.apply(r.Plan)
	case r.Command != nil:
		w.start(r.Job, r.Command)
	case f == nil: // The signal is for a command that is already gone.
	case r.Signal == syscall.SIGKILL:
		f.kill()
	default:
		f.signal(r.Signal)
		f.signal(syscall.SIGCONT) // A stopped process would not act on the signal.
	}
}

// start runs a command, and sends the bridge its streams or the reason why it could not start. The lock is held.
func (w *worker) start(job uint64, command *Command) {
	if w.planErr != nil {
		w.planErr = w.confiner.apply(w.plan)
	}
	mark := markMemory()
	var s *streams
	var pid int
	err := w.planErr
	if err == nil {
		s, err = openStreams(command)
	}
	if err == nil {
		defer s.close()
		pid, err = w.confiner.spawn(job, command, s.attributes(command))
	}
	if err != nil {
		_ = w.send(event{Job: job, Failure: err.Error()})
		return
	}
	w.families[job] = &family{job: job, leader: pid, mark: mark}
	_ = w.send(event{Job: job, Files: len(s.ours)}, s.ours...)
	select {
	case w.spawned <- struct{}{}:
	default:
	}
	if w.watch == nil {
		w.watch = time.AfterFunc(watchInterval, w.watchLimits)
	}
}

// reap waits for the worker's children, among them every command's orphans where the system hands them over.
func (w *worker) reap() {
	for range w.spawned {
		for {
			var status syscall.WaitStatus
			pid, err := syscall.Wait4(-1, &status, 0, nil)
			if errors.Is(err, syscall.EINTR) {
				continue
			}
			if err != nil {
				break
			}
			w.reaped(pid, status)
		}
	}
}

// reaped tells the bridge of the commands that have exited or are gone, now that a child has ended.
func (w *worker) reaped(pid int, status syscall.WaitStatus) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, f := range w.families {
		if f.exited {
			w.forgetIfGone(f)
		} else if f.leader == pid {
			w.checkMemory(f, nil) // It may have left too much behind before any look was taken.
			exit := Exit{
				Code:      status.ExitStatus(),
				Cause:     f.cause,
				Lingering: mayHaveDescendants() && len(f.members()) > 0,
			}
			if status.Signaled() {
				exit.Code = 128 + int(status.Signal())
			}
			f.exited = true
			if !exit.Lingering {
				w.forget(f)
			}
			_ = w.send(event{Job: f.job, Exit: &exit, Gone: !exit.Lingering})
		}
	}
}

// forgetIfGone tells the bridge if the last process of an exited command has ended. The lock is held.
func (w *worker) forgetIfGone(f *family) {
	if !mayHaveDescendants() || len(f.members()) == 0 {
		w.forget(f)
		_ = w.send(event{Job: f.job, Gone: true, Cause: f.cause})
	}
}

// forget drops a family that is gone, and frees the shared memory for which it was killed. The lock is held.
func (w *worker) forget(f *family) {
	delete(w.families, f.job)
	if f.isOverMemory {
		f.freeMemory(w.plan)
	}
}

// checkMemory kills a command whose processes, with the shared memory that has come since it began, use too much.
func (w *worker) checkMemory(f *family, members []int) {
	// That shared memory may be a later command's, which has been judged first and is about to free it.
	for _, other := range w.families {
		if other.isOverMemory && time.Since(other.killedAt) < time.Second {
			return
		}
	}
	if f.exceedsMemory(members, w.plan) {
		f.cause = "it used more than " + units.BytesSize(float64(w.plan.MaxMemory)) + " of memory (MAX_MEMORY)"
		f.isOverMemory = true
		f.killedAt = time.Now()
		f.kill()
	}
}

// watchLimits kills the commands that have too many processes or too much memory, newest first. It polls, because a
// limit on address space would stop Go, Node and Java, which reserve far more than they use.
func (w *worker) watchLimits() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, job := range slices.Backward(slices.Sorted(maps.Keys(w.families))) {
		f := w.families[job]
		switch members := f.members(); {
		case f.killed:
			f.kill()
		case len(members) > maxProcesses:
			f.cause = fmt.Sprintf("it had more than %d processes", maxProcesses)
			f.kill()
		default:
			w.checkMemory(f, members)
		}
		if f.exited {
			w.forgetIfGone(f)
		}
	}
	if len(w.families) == 0 {
		w.watch = nil
	} else {
		w.watch.Reset(watchInterval)
	}
}

// signal sends a signal to each of the family's processes.
func (f *family) signal(signal syscall.Signal) {
	for _, pid := range f.members() {
		_ = syscall.Kill(pid, signal)
	}
}

func (f *family) kill() {
	f.killed = true
	killAll(f.members)
}

// killAll kills the processes that find returns. It goes round until it finds no new one, since one may fork meanwhile.
func killAll(find func() []int) {
	killed := map[int]bool{}
	for more := true; more; {
		more = false
		for _, pid := range find() {
			if !killed[pid] {
				killed[pid] = true
				more = true
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
}
