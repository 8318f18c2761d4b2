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
)

const (
	workerVerb = "--fence-worker"
	bridgeFD   = 3

	watchInterval = 200 * time.Millisecond
)

// Serve does not return if this process was started as a Fence's worker.
func Serve() {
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
	born     chan struct{}
	watch    *time.Timer
}

// A family is a command and all that it starts.
type family struct {
	job    uint64
	leader int
	exited bool
	killed bool
	cause  string
	mark   memoryMark
	// isOverMemory says that its shared memory must be freed once it is gone.
	isOverMemory bool
	killedAt     time.Time
}

func work() error {
	if err := prepareWorker(); err != nil {
		return err
	}
	// A command may signal it. Only the end of the bridge's socket ends it.
	signal.Notify(
		make(chan os.Signal, 1),
		syscall.SIGTERM,
		syscall.SIGINT,
		syscall.SIGHUP,
		syscall.SIGQUIT,
		syscall.SIGABRT,
	)
	conn, err := newWire(os.NewFile(bridgeFD, "the bridge"))
	if err != nil {
		return err
	}
	var first order
	if err := conn.decoder.Decode(&first); err != nil {
		return err
	}
	w := &worker{wire: conn, plan: first.Plan, families: map[uint64]*family{}, born: make(chan struct{}, 1)}
	w.confiner.number = first.Job
	if err := w.confiner.apply(w.plan); err != nil {
		return w.send(event{Failure: err.Error()})
	}
	_ = w.send(event{})
	go w.reap()
	for {
		var o order
		if w.decoder.Decode(&o) != nil {
			break
		}
		w.obey(o)
	}
	w.mu.Lock() // for good
	for _, f := range w.families {
		f.kill()
	}
	return nil
}

func (w *worker) obey(o order) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch f := w.families[o.Job]; {
	case o.Plan != nil:
		w.plan, w.planErr = o.Plan, w.confiner.apply(o.Plan)
	case o.Command != nil:
		w.start(o.Job, o.Command)
	case f == nil:
	case o.Signal == syscall.SIGKILL:
		f.kill()
	default:
		f.signal(o.Signal)
		f.signal(syscall.SIGCONT)
	}
}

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
	case w.born <- struct{}{}:
	default:
	}
	if w.watch == nil {
		w.watch = time.AfterFunc(watchInterval, w.watchLimits)
	}
}

// reap also gets the orphans of every command, where the system hands them to the worker.
func (w *worker) reap() {
	for range w.born {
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
			if f.exited = true; !exit.Lingering {
				w.forget(f)
			}
			_ = w.send(event{Job: f.job, Exit: &exit, Gone: !exit.Lingering})
		}
	}
}

func (w *worker) forgetIfGone(f *family) {
	if !mayHaveDescendants() || len(f.members()) == 0 {
		w.forget(f)
		_ = w.send(event{Job: f.job, Gone: true, Cause: f.cause})
	}
}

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
		f.isOverMemory, f.killedAt = true, time.Now()
		f.kill()
	}
}

// watchLimits polls, because a limit on address space would stop Go, Node and Java, which reserve far more than they use.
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

func (f *family) signal(signal syscall.Signal) {
	for _, pid := range f.members() {
		_ = syscall.Kill(pid, signal)
	}
}

func (f *family) kill() {
	f.killed = true
	killAll(f.members)
}

// killAll goes round until it finds no process that it has not killed, since one may fork meanwhile.
func killAll(find func() []int) {
	for killed, more := map[int]bool{}, true; more; {
		more = false
		for _, pid := range find() {
			if !killed[pid] {
				killed[pid], more = true, true
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
}
