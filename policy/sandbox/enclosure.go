package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

const checkInterval = 200 * time.Millisecond

// listenerTaken is in the worker's answer where something around Drawbridge has the one listener that a process can
// have, as WSL does with mirrored networking.
const listenerTaken = "another program listens to this one's system calls"

var errStopping = errors.New("the bridge is stopping")

// An enclosure is one set-up of a Fence: a worker, and the plan that it works under. The kernel ties its rules to the
// folders that were there at the time, and not to their paths, so a Fence sets up another when they change.
type enclosure struct {
	fence *Fence
	// opened is closed once the fields below it are set.
	opened  chan struct{}
	openErr error
	// policy is the fence's, once it also knows the login shell's PATH.
	policy   *policy.Policy
	status   Status
	base     plan // without the survey's finds
	launcher launcher
	home     *home // nil if commands have none of their own

	mu      sync.Mutex
	anchors anchors
	covers  *covers // nil without a fence
	plan    *plan
	running map[*Process]bool
	ticker  *time.Timer // calls tick while commands run
	// isOutdated says that no new command may start here.
	isOutdated bool
	isClosed   bool
}

// newEnclosure returns an enclosure whose set-up goes on in the background, as it can take seconds in a large folder.
func newEnclosure(f *Fence) *enclosure {
	e := &enclosure{fence: f, opened: make(chan struct{}), running: map[*Process]bool{}}
	go func() {
		defer close(e.opened)
		e.openErr = e.setUp()
	}()
	return e
}

// setUp starts a worker with the first mechanism that works, and surveys the allowed folders.
func (e *enclosure) setUp() error {
	login, scratch := e.fence.login(), e.fence.scratch
	e.policy = e.fence.policy.WithPrograms(login.path)
	if err := scratch.ensure(); err != nil {
		return fmt.Errorf("the commands' temporary folder could not be made: %w", err)
	}
	e.anchors = newAnchors(e.policy.Roots(), scratch.temp, scratch.cache)
	go e.policy.LinkedPlaces(false) // The plan will need them, and they can be found while the worker starts.
	var reasons []error
	for candidates := mechanisms(e.policy.Sandbox); len(candidates) > 0; candidates = candidates[1:] {
		mechanism := candidates[0]
		base, err := e.open(mechanism, login)
		if _, isDistrusted := errors.AsType[distrustError](err); isDistrusted && len(candidates) == 1 {
			candidates = append(candidates, None)
		}
		if err != nil {
			reasons = append(reasons, fmt.Errorf("%s: %w", mechanism, err))
			continue
		}
		e.base, e.plan = *base, base
		if e.fence.isForWork && base.isFenced() {
			persons, _ := os.UserHomeDir()
			e.home = &home{path: filepath.Join(base.Cache.Path, homeName), persons: persons, plan: base, login: login}
		}
		e.status = Status{
			Mechanism: mechanism, Self: base.Self, Temp: base.Temp.Inside, TempOutside: base.Temp.Path,
			Env: environment(e.policy, login, base, e.home), Policy: e.policy, Listens: base.Listens,
			Cache:    base.Cache.Inside,
			HasProxy: base.HasProxy, SeesConnections: base.HasProxy && base.Listens && !base.Network,
		}
		if reasons != nil {
			e.status.PassedOver = errors.Join(reasons...).Error()
		}
		if e.status.Fenced() {
			e.startCovers()
		}
		return nil
	}
	return policy.Refuse(
		"no command can run, because SANDBOX=%s does not work here (%v); the person can change SANDBOX",
		e.policy.Sandbox,
		errors.Join(reasons...),
	)
}

// open starts a worker under a mechanism, if that works here and has shown that it does, and returns its plan.
func (e *enclosure) open(mechanism string, l login) (*plan, error) {
	base := e.basePlan(mechanism, l, true)
	err := e.launcher.open(e.policy, &base, e.fence.worker)
	if err != nil && base.Listens && strings.Contains(err.Error(), listenerTaken) {
		if mechanism != Bubblewrap {
			return nil, errors.New(listenerTaken + ", as WSL does with mirrored networking; bubblewrap works there")
		}
		base = e.basePlan(mechanism, l, false)
		err = e.launcher.open(e.policy, &base, e.fence.worker)
	}
	if err == nil && base.isFenced() && e.fence.isForWork && !e.fence.isOnTrial && !policy.IsUnderTest() {
		if err = checkTrusted(e.policy, mechanism); err != nil {
			e.launcher.close()
		}
	}
	return &base, err
}

// mechanisms returns the mechanisms to try for a value of SANDBOX, best first.
func mechanisms(setting string) []string {
	if setting != "auto" {
		return []string{setting}
	}
	return append(slices.Clone(available), None)
}

// isCurrent reports whether new commands may start here.
func (e *enclosure) isCurrent() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.checkAnchors()
	return !e.isOutdated
}

// checkAnchors stops the commands if a folder that they can reach has left the allowed folders. The lock is held.
func (e *enclosure) checkAnchors() {
	changed, lost := e.anchors.check()
	e.isOutdated = e.isOutdated || changed
	if lost != "" && e.covers != nil {
		e.covers = nil // What is at that path now is no command's doing.
		e.killAll("the allowed folder " + lost + " was moved or replaced")
	}
}

// killAll ends every command, and waits a moment for them to go. The lock is held.
func (e *enclosure) killAll(cause string) {
	const longestWait = 2 * time.Second
	var started []*Process
	for p := range e.running {
		p.killedFor = cause
		if p.hasStarted {
			p.Kill()
			started = append(started, p)
		}
	}
	deadline := time.After(longestWait)
	for _, p := range started {
		select {
		case <-p.gone:
		case <-deadline:
			return
		}
	}
}

// errOutdated says that a command must be started in the fence's next enclosure.
var errOutdated = errors.New("the allowed folders keep changing; try again")

// start runs a command, after a look at the paths to cover. It returns errOutdated if the enclosure takes no more
// commands.
func (e *enclosure) start(command Command, oversight Oversight) (*Process, error) {
	p := newProcess(e)
	p.oversight = oversight
	if e.home != nil {
		if e.home.furnish(e.policy.Roots()) && e.base.HasProxy { // Whatever has emptied the home has taken these too.
			e.fence.linkGitPrograms(e.base.Cache, e.base.Self)
		}
		e.home.prepareFor(command)
	}
	e.mu.Lock()
	if e.isOutdated {
		e.mu.Unlock()
		return nil, errOutdated
	}
	e.updateCovers()
	e.running[p] = true
	if e.ticker == nil && e.covers != nil {
		e.ticker = time.AfterFunc(checkInterval, e.tick)
	}
	e.mu.Unlock()

	// Concat copies, since callers may share one Env.
	command.Env = overrideEnv(e.status.Env, slices.Concat(command.Env, []string{"PWD=" + command.Dir}))
	if err := e.launcher.start(command, p); err != nil {
		e.ended(p, true)
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	p.hasStarted = true
	if p.killedFor != "" {
		p.Kill()
	}
	return p, nil
}

// checkScratch stops the commands and frees the room if they have put too much in their own folders. The lock is held.
func (e *enclosure) checkScratch() {
	if !e.status.Fenced() {
		return
	}
	if folder, cause := e.fence.scratch.overflow(); folder != "" {
		e.isOutdated = true
		e.killAll(cause)
		removeAll(folder)
	}
}

// tick makes the periodic checks, for as long as commands run.
func (e *enclosure) tick() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.running) == 0 {
		e.ticker = nil
		return
	}
	began := time.Now()
	e.checkAnchors()
	e.checkScratch()
	e.updateCovers()
	e.ticker.Reset(max(checkInterval, 10*time.Since(began))) // A check that polls folders is not cheap.
}

// ended is called when a command has exited, and again when all that it started is gone. It returns why the enclosure
// killed the command, if it did.
func (e *enclosure) ended(p *Process, allGone bool) (cause string) {
	e.mu.Lock()
	if e.running[p] {
		e.checkAnchors()
		e.checkScratch()
		if !e.base.Listens {
			e.updateCovers()
		}
	}
	if allGone {
		delete(e.running, p)
	}
	cause = p.killedFor
	isSpent := e.isOutdated && len(e.running) == 0
	e.mu.Unlock()
	if isSpent {
		go e.close()
	}
	return cause
}

// isIdle reports whether no command runs here.
func (e *enclosure) isIdle() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.running) == 0
}

// close ends every process. It may be called more than once.
func (e *enclosure) close() {
	select {
	case <-e.opened:
	default:
		go func() {
			<-e.opened
			e.close()
		}()
		return
	}
	e.mu.Lock()
	wasClosed := e.isClosed
	e.isClosed, e.isOutdated = true, true
	e.mu.Unlock()
	if wasClosed {
		return
	}
	e.launcher.close()

	e.mu.Lock()
	defer e.mu.Unlock()
	clear(e.running)
	e.anchors.close()
}
