//go:build unix

package sandbox

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A launcher keeps one worker alive, since a new bubblewrap costs several times what a command does.
type launcher struct {
	argv []string

	mu     sync.Mutex
	worker *workerHandle
}

type workerHandle struct {
	*wire
	cmd    *exec.Cmd
	stderr bytes.Buffer
	plan   *plan
	// A job's number is the worker's random one in the upper half, and a count in the lower.
	lastJob uint64
	dead    chan struct{}

	mu       sync.Mutex
	starting map[uint64]chan error
	jobs     map[uint64]*Process // nil once the worker is dead
}

// open tries a mechanism.
func (l *launcher) open(p *policy.Policy, first *plan) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	wrapper, err := workerWrapper(p, first)
	if err != nil {
		return err
	}
	l.argv = slices.Concat(wrapper, []string{policy.RealPath(self), workerVerb, first.Mechanism})
	l.worker, err = startWorker(l.argv, first)
	return err
}

func startWorker(argv []string, first *plan) (*workerHandle, error) {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "the bridge")
	w := &workerHandle{
		cmd: exec.Command(
			argv[0],
			argv[1:]...),
		plan:     first,
		lastJob:  (rand.Uint64N(1<<30) + 1) << 32,
		dead:     make(chan struct{}),
		starting: map[uint64]chan error{},
		jobs:     map[uint64]*Process{},
	}
	w.cmd.Dir, w.cmd.Env, w.cmd.Stderr, w.cmd.ExtraFiles = "/", []string{
		"GORACE=atexit_sleep_ms=0",
	}, &w.stderr, []*os.File{
		theirs,
	}
	w.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if w.wire, err = newWire(os.NewFile(uintptr(pair[0]), "the worker")); err == nil {
		err = w.cmd.Start()
	}
	if theirs.Close(); err != nil {
		return nil, err
	}

	var ready event
	if err = errors.Join(
		w.send(order{Job: w.lastJob, Plan: first}),
		w.decoder.Decode(&ready),
	); err != nil ||
		ready.Failure != "" {
		w.conn.Close()
		exit := w.cmd.Wait()
		return nil, errors.New(
			cmp.Or(ready.Failure, strings.TrimSpace(w.stderr.String()), fmt.Sprint(errors.Join(exit, err))),
		)
	}
	go w.listen(w.lastJob)
	return w, nil
}

func (w *workerHandle) listen(number uint64) {
	for {
		var e event
		if w.decoder.Decode(&e) != nil {
			break
		}
		w.mu.Lock()
		w.hear(e)
		w.mu.Unlock()
	}
	w.conn.Close()
	_ = w.cmd.Wait()
	killOrphans(number)
	w.mu.Lock()
	defer w.mu.Unlock()
	const cause = "the fence's worker was ended"
	for job := range w.jobs {
		w.hear(event{Job: job, Failure: cause, Exit: &Exit{Code: 128 + int(syscall.SIGKILL), Cause: cause}, Gone: true})
	}
	w.jobs = nil
	close(w.dead)
}

func (w *workerHandle) hear(e event) {
	files := w.takeFiles(e.Files)
	p := w.jobs[e.Job]
	if started, isStarting := w.starting[e.Job]; isStarting {
		delete(w.starting, e.Job)
		if e.Failure != "" || len(files) < e.Files {
			delete(w.jobs, e.Job)
			started <- errors.New(cmp.Or(e.Failure, "too many files are open"))
			return
		}
		if p.Output = files[0]; len(files) > 1 {
			p.Input = files[1]
		}
		if len(files) > 2 {
			p.Errors = files[2]
		}
		started <- nil
	}
	if p == nil {
		return
	}
	if e.Exit != nil && !p.exit.Lingering {
		p.exit = *e.Exit
		close(p.exited)
	}
	if e.Gone {
		delete(w.jobs, e.Job)
		p.lastCause = e.Cause
		close(p.gone)
	}
}

func (l *launcher) start(command Command, p *Process) (err error) {
	l.mu.Lock()
	w := l.worker
	if w.isDead() {
		if w, err = startWorker(l.argv, w.plan); err != nil {
			l.mu.Unlock()
			return err
		}
		l.worker = w
	}
	w.lastJob++
	job, started := w.lastJob, make(chan error, 1)
	p.signal = func(kill bool) {
		_ = w.send(
			order{Job: job, Signal: map[bool]syscall.Signal{false: syscall.SIGTERM, true: syscall.SIGKILL}[kill]},
		)
	}
	w.mu.Lock()
	if w.jobs == nil {
		started <- errors.New("the fence's worker was ended; try again")
	} else {
		w.jobs[job], w.starting[job] = p, started
	}
	w.mu.Unlock()
	_ = w.send(order{Job: job, Command: &command}) // if the worker is gone, listen says so
	l.mu.Unlock()
	return <-started
}

func (w *workerHandle) isDead() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.jobs == nil
}

// update also tightens the fence around running commands, where the mechanism can.
func (l *launcher) update(next *plan) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.worker.plan = next
	_ = l.worker.send(order{Plan: next})
}

func (l *launcher) close() {
	l.mu.Lock()
	w := l.worker
	l.mu.Unlock()
	if w == nil {
		return
	}
	_ = w.conn.CloseWrite() // at which the worker kills all that it has started
	defer time.AfterFunc(2*time.Second, func() { _ = w.cmd.Process.Kill() }).Stop()
	<-w.dead
}
