package sandbox

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/intercept"
)

// available lists this system's mechanisms, best first.
var available = []string{Bubblewrap, Landlock}

// workerWrapper returns what goes before the worker's own command line, or the reason why the plan's mechanism cannot
// work here.
func workerWrapper(p *policy.Policy, first *plan) ([]string, error) {
	switch {
	case first.Mechanism == Bubblewrap:
		program, err := FindProgram(p, "/usr/bin/bwrap", "bwrap")
		if err != nil {
			return nil, err
		}
		return append([]string{program}, bubblewrapArguments(first)...), nil
	case first.Mechanism == Seatbelt:
		return nil, errors.New("it is for macOS")
	case first.Mechanism == Landlock && first.Landlock < landlockTruncate:
		return nil, errors.New("it needs Linux 6.2 or later, with Landlock turned on")
	}
	return nil, nil
}

// prepareWorker makes this process fit to be the worker. Under bubblewrap it first runs the program anew.
func prepareWorker() error {
	// Bubblewrap may leave the mounts to a user namespace above the worker's, so the worker makes its own.
	// Only a new program takes all of its threads along.
	if len(os.Args) == 3 && os.Args[2] == Bubblewrap {
		runtime.LockOSThread()
		if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return fmt.Errorf("the system lets nothing be mounted inside it: %w", err)
		}
		return syscall.Exec(os.Args[0], append(os.Args, "mounting"), os.Environ())
	}
	// If memory runs out, commands are killed before the person's programs.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("500"), 0)
	// The first hands orphans to the worker. The second keeps commands out of its memory and descriptors.
	return errors.Join(
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
	)
}

// A confiner starts commands from one thread that has given up its rights. Capabilities,
// Landlock and seccomp belong to a thread and pass to its children, so the fence costs a
// command nothing, and the worker's other threads can still mount and kill.
type confiner struct {
	// handOver gives the bridge the descriptors that a listener needs.
	handOver func(files ...int) error
	plan     *plan
	thread   chan func() // runs functions on the confined thread; nil without a fence
	rules    *ruleset
}

// apply puts a plan in force. Under bubblewrap that also affects the commands that already run.
func (c *confiner) apply(next *plan) (err error) {
	c.plan = next
	switch next.Mechanism {
	case Bubblewrap:
		if err := applyCovers(next); err != nil || c.thread != nil {
			return err
		}
		c.rules, err = bubblewrapRuleset(next)
	case Landlock:
		c.rules, err = pathRuleset(next)
	default:
		return setMark(0)
	}
	if err != nil {
		return err
	}
	defer c.rules.close()
	return errors.Join(setMark(0), c.newThread())
}

// newThread replaces the confined thread with one that is under the current rules.
func (c *confiner) newThread() error {
	thread, ready := make(chan func()), make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
		err := c.confineThread()
		ready <- err
		if err == nil {
			for do := range thread {
				do()
			}
		}
	}()
	if err := <-ready; err != nil {
		c.rules = nil
		return err
	}
	if c.thread != nil {
		close(c.thread)
	}
	c.thread = thread
	return nil
}

// confineThread takes the calling thread's capabilities, and puts it under Landlock and seccomp.
func (c *confiner) confineThread() error {
	if err := errors.Join(intercept.DropCapabilities(), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	view, err := openPathOnly("/")
	if err != nil {
		return err
	}
	defer unix.Close(view)
	if err := c.rules.restrictThread(); err != nil {
		return err
	}
	listener, err := filterThread(c.plan)
	if err != nil || !c.plan.Listens {
		return err
	}
	defer unix.Close(listener)
	return c.handOver(listener, view)
}

// spawn starts a command inside the fence, marked with its job's number, and returns its process ID.
func (c *confiner) spawn(job uint64, command *Command, attributes *syscall.ProcAttr) (pid int, err error) {
	if c.plan.Mechanism == Landlock && (c.rules == nil || c.rules.isStale()) {
		err = c.apply(c.plan)
	}
	if err == nil {
		err = setMark(job)
	}
	if err != nil {
		return 0, err
	}
	if c.thread == nil {
		return forkExec(command.Argv, attributes)
	}
	done := make(chan struct{})
	c.thread <- func() {
		pid, err = forkExec(command.Argv, attributes)
		close(done)
	}
	<-done
	return pid, err
}

// environmentOf returns what can be read of a process's environment.
func environmentOf(pid string) []byte {
	environment, _ := os.ReadFile("/proc/" + pid + "/environ")
	return environment
}
