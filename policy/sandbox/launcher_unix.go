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
	"sync/atomic"
	"syscall"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A launcher keeps one worker alive, since a new bubblewrap costs several times what a command does.
type launcher struct {
	argv   []string
	policy *policy.Policy
	// sharedProxy is the proxy of commands that are in the person's network, or nil.
	sharedProxy *proxy

	mu     sync.Mutex
	worker *workerHandle
}

// A workerHandle is the bridge's end of one worker process.
type workerHandle struct {
	*wire
	cmd    *exec.Cmd
	stderr bytes.Buffer
	pid    int
	policy *policy.Policy
	// first is the plan that it began with, and plan the latest.
	first *plan
	plan  atomic.Pointer[plan]
	// A job's number is the worker's random id in the upper half, and a count in the lower.
	id, lastJob uint64
	// proxy is nil if commands have none, and ports unless they have a network of their own.
	proxy   *proxy
	ports   *portLink
	network *sharedNetwork
	dead    chan struct{} // closed once the worker and its commands have ended

	mu        sync.Mutex
	starting  map[uint64]chan error  // where start waits for the worker's answer
	jobs      map[uint64]*Process    // nil once the worker is dead
	asked     map[uint64]chan answer // where ask waits
	lastAsked uint64
}

// open starts a worker under the first plan. It fails if the plan's mechanism does not work here.
// The worker is a copy of this program unless another is named.
func (l *launcher) open(p *policy.Policy, first *plan, program string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	wrapper, err := workerWrapper(p, first)
	if err != nil {
		return err
	}
	l.argv = slices.Concat(wrapper, []string{policy.RealPath(cmp.Or(program, self)), workerVerb, first.Mechanism})
	l.policy = p
	if err := l.openSharedProxy(first); err != nil {
		return err
	}
	if l.worker, err = l.startWorker(first); err != nil {
		l.closeSharedProxy()
	}
	return err
}

// socketPair returns two connected sockets that no child inherits unasked.
func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	return os.NewFile(uintptr(pair[0]), "the worker"), os.NewFile(uintptr(pair[1]), "the bridge"), nil
}

// startWorker starts a worker process, and waits until it has put the first plan in force.
func (l *launcher) startWorker(first *plan) (*workerHandle, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	w := &workerHandle{
		cmd:      exec.Command(l.argv[0], l.argv[1:]...),
		policy:   l.policy,
		first:    first,
		id:       (rand.Uint64N(1<<30) + 1) << 32,
		dead:     make(chan struct{}),
		starting: map[uint64]chan error{},
		jobs:     map[uint64]*Process{},
		asked:    map[uint64]chan answer{},
	}
	w.lastJob, w.network = w.id, w.newSharedNetwork()
	w.plan.Store(first)
	w.cmd.Dir = "/"
	w.cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
	w.cmd.Stderr = &w.stderr
	w.cmd.ExtraFiles = []*os.File{theirs}
	w.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	w.wire, err = newWire(ours)
	if err == nil {
		err = w.cmd.Start()
	}
	theirs.Close()
	if err != nil {
		return nil, err
	}

	w.pid = w.cmd.Process.Pid
	sendErr := w.send(request{Plan: first})
	ready, err := w.nextEvent()
	err = errors.Join(sendErr, err)
	if err != nil || ready.Failure != "" {
		w.conn.Close()
		exitErr := w.cmd.Wait()
		stderr := strings.TrimSpace(w.stderr.String())
		return nil, errors.New(cmp.Or(ready.Failure, stderr, fmt.Sprint(errors.Join(exitErr, err))))
	}
	go w.listen()
	if err := l.openNetwork(w); err != nil {
		w.conn.Close()
		return nil, err
	}
	return w, nil
}

// nextEvent returns the worker's next event, after it has begun to serve any listener that comes before.
func (w *workerHandle) nextEvent() (event, error) {
	for {
		var e event
		if err := w.decoder.Decode(&e); err != nil || !e.Listener {
			return e, err
		}
		files := w.takeFiles(e.Files)
		if len(files) == 2 {
			w.serveListener(files[0], files[1])
		} else if len(files) == 1 {
			files[0].Close()
		}
	}
}

// listen passes on the worker's events until the worker ends, and then ends the commands that it has left.
func (w *workerHandle) listen() {
	for {
		e, err := w.nextEvent()
		if err != nil {
			break
		}
		w.mu.Lock()
		w.onEvent(e)
		w.mu.Unlock()
	}
	w.conn.Close()
	_ = w.cmd.Wait()
	killOrphans(w.id)
	w.mu.Lock()
	defer w.mu.Unlock()
	const cause = "the fence's worker was ended"
	for job := range w.jobs {
		exit := &Exit{Code: 128 + int(syscall.SIGKILL), Cause: cause}
		w.onEvent(event{Job: job, Failure: cause, Exit: exit, Gone: true})
	}
	w.jobs = nil
	close(w.dead)
}

// onEvent tells a Process that its command has started, has exited or is gone. The lock is held.
func (w *workerHandle) onEvent(e event) {
	files := w.takeFiles(e.Files)
	if answered := w.asked[e.AnswerTo]; answered != nil {
		delete(w.asked, e.AnswerTo)
		a := answer{event: e}
		if len(files) > 0 {
			a.socket = files[0]
		}
		answered <- a
		return
	}
	p := w.jobs[e.Job]
	if started, isStarting := w.starting[e.Job]; isStarting {
		delete(w.starting, e.Job)
		if e.Failure != "" || len(files) < e.Files {
			delete(w.jobs, e.Job)
			started <- errors.New(cmp.Or(e.Failure, "too many files are open"))
			return
		}
		p.Output = files[0]
		if len(files) > 1 {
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

// start has the worker run a command, and gives p its streams. It first replaces a worker that has died.
func (l *launcher) start(command Command, p *Process) (err error) {
	l.mu.Lock()
	w := l.worker
	if w.isDead() {
		if w, err = l.startWorker(w.plan.Load()); err != nil {
			l.mu.Unlock()
			return err
		}
		l.worker = w
	}
	w.lastJob++
	job := w.lastJob
	started := make(chan error, 1)
	p.disconnect = w.connect(job, &command, p)
	p.signal = func(kill bool) {
		signal := syscall.SIGTERM
		if kill {
			signal = syscall.SIGKILL
		}
		_ = w.send(request{Job: job, Signal: signal})
	}
	w.mu.Lock()
	if w.jobs == nil {
		started <- errors.New("the fence's worker was ended; try again")
	} else {
		w.jobs[job], w.starting[job] = p, started
	}
	w.mu.Unlock()
	_ = w.send(request{Job: job, Command: &command}) // If the worker is gone, listen reports that.
	l.mu.Unlock()
	if err = <-started; err != nil {
		p.disconnect()
	}
	return err
}

func (w *workerHandle) isDead() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.jobs == nil
}

// update sends the worker a new plan. That also tightens the fence around running commands, where the mechanism can.
func (l *launcher) update(next *plan) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.worker.plan.Store(next)
	_ = l.worker.send(request{Plan: next})
}

// close ends the worker and every command, and waits for that.
func (l *launcher) close() {
	l.mu.Lock()
	w := l.worker
	l.mu.Unlock()
	l.closeSharedProxy()
	if w == nil {
		return
	}
	_ = w.conn.CloseWrite() // The worker then kills all that it has started.
	killer := time.AfterFunc(2*time.Second, func() { _ = w.cmd.Process.Kill() })
	defer killer.Stop()
	<-w.dead
}
