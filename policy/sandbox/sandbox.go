// Package sandbox starts every child process, inside the policy's fence and with a scrubbed environment.
//
// New gives a Fence, and Fence.Start a Process. On Linux and macOS one worker, a
// second copy of this program, starts them all, so a program that uses a Fence
// calls Serve first in its main. docs/sandbox.md says what each mechanism holds.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/survey"
)

// The mechanisms, as SANDBOX names them.
const (
	Bubblewrap = "bwrap"
	Landlock   = "landlock"
	Seatbelt   = "seatbelt"
	Off        = "off"
	// None is what is left when SANDBOX is auto and no mechanism works.
	None = "none"
)

// Status is the fence in force.
type Status struct {
	Mechanism string
	// PassedOver says why a better mechanism is not used.
	PassedOver string
	// Env is a command's environment, and Temp a private folder that it can read and write.
	Env  []string
	Temp string
	// TempOutside is where this process finds Temp.
	TempOutside string
}

// Fenced reports whether the kernel confines commands.
func (s Status) Fenced() bool { return s.Mechanism != Off && s.Mechanism != None }

const (
	checkInterval = 200 * time.Millisecond
	// A command that runs longer than this is taken for a server or a watcher, beside which the person works on.
	youth = time.Minute
)

// A Fence is safe for concurrent use. It does nothing until it is first used.
type Fence struct {
	// policy is the given one, once it also knows the login shell's PATH.
	given, policy *policy.Policy
	readOnly      bool
	// landlockLimit, if set, is the newest version of Landlock to use.
	landlockLimit int

	login func() login

	open     sync.Once
	opened   chan struct{}
	openErr  error
	status   Status
	base     plan // without the survey's finds
	private  *private
	launcher launcher

	mu      sync.Mutex
	guard   *survey.Guard // nil without a fence
	sockets []survey.Find
	plan    *plan
	running map[*Process]time.Time
	ticker  *time.Timer
	closed  bool
}

// New makes the fence of a policy.
func New(p *policy.Policy) *Fence {
	return &Fence{given: p, login: sync.OnceValue(func() login { return loginEnvironment(p) }), opened: make(chan struct{}), running: map[*Process]time.Time{}}
}

// NewReadOnly makes a fence in which the allowed folders are only read, whatever the policy allows.
func NewReadOnly(p *policy.Policy) *Fence {
	f := New(p)
	f.readOnly = true
	return f
}

// NewSealed makes a fence for a helper of Drawbridge's own. It has none of the person's folders or variables, and no network.
func NewSealed(p *policy.Policy, maxMemory int64) *Fence {
	f := NewReadOnly(policy.New(policy.Settings{Home: p.Home, Sandbox: p.Sandbox, ReadOnly: true, MaxMemory: maxMemory}))
	f.login = func() login { return login{} }
	return f
}

// Temp gives the commands' private folder, as they see it.
func (f *Fence) Temp(ctx context.Context) string {
	status, _ := f.Status(ctx) // Start reports the failure
	return status.Temp
}

// FindProgram is the function of that name, for a program that may be only on the login shell's PATH or where Go installs.
func (f *Fence) FindProgram(name string) (string, error) {
	candidates := []string{name}
	if home, _ := os.UserHomeDir(); !filepath.IsAbs(name) {
		candidates = nil
		for _, folder := range append(slices.Clone(f.login().path), filepath.Join(home, "go", "bin")) {
			candidates = append(candidates, filepath.Join(folder, name))
		}
	}
	return FindProgram(f.given, candidates...)
}

// Prepare asks the login shell ahead of the first command, since a profile with nvm in it takes a second. It keeps no process.
func (f *Fence) Prepare() { f.login() }

// Status sets the fence up if need be.
func (f *Fence) Status(ctx context.Context) (Status, error) {
	f.open.Do(func() {
		go func() {
			defer close(f.opened)
			f.openErr = f.setUp()
		}()
	})
	select {
	case <-f.opened:
		return f.status, f.openErr
	case <-ctx.Done():
		return Status{}, errors.New("the fence is still looking through the allowed folders, which it does once; try again shortly")
	}
}

func (f *Fence) setUp() (err error) {
	login := f.login()
	f.policy = f.given.WithPrograms(login.path)
	if f.private, err = makePrivate(f.policy); err != nil {
		return fmt.Errorf("the commands' temporary folder could not be made: %w", err)
	}
	var reasons []error
	for _, mechanism := range mechanisms(f.policy.Sandbox) {
		base := f.basePlan(mechanism, login)
		if err := f.launcher.open(f.policy, &base); err != nil {
			reasons = append(reasons, fmt.Errorf("%s: %w", mechanism, err))
			continue
		}
		f.base, f.plan = base, &base
		f.status = Status{Mechanism: mechanism, Temp: base.Temp.Inside, TempOutside: base.Temp.Path, Env: environment(f.policy, login, &base)}
		if reasons != nil {
			f.status.PassedOver = errors.Join(reasons...).Error()
		}
		if f.status.Fenced() {
			f.guard = survey.NewGuard(f.policy, survey.Kernel{MissingPlaces: mechanism != Bubblewrap, Projects: mechanism != Landlock})
			f.replan()
		}
		return nil
	}
	return policy.Refuse("no command can run, because SANDBOX=%s does not work here (%v); the person can change SANDBOX", f.policy.Sandbox, errors.Join(reasons...))
}

func mechanisms(setting string) []string {
	if setting != "auto" {
		return []string{setting}
	}
	return append(slices.Clone(available), None)
}

// Start runs a command. The caller must call the Process's Wait, and then WaitAll.
func (f *Fence) Start(ctx context.Context, command Command) (*Process, error) {
	if _, err := f.Status(ctx); err != nil {
		return nil, err
	}
	p := newProcess(f)
	f.mu.Lock()
	if f.closed {
		f.mu.Unlock()
		return nil, errors.New("the bridge is stopping")
	}
	f.check(nil)
	f.running[p] = time.Now()
	if f.ticker == nil && f.guard != nil && !f.readOnly {
		f.ticker = time.AfterFunc(checkInterval, f.tick)
	}
	f.mu.Unlock()

	command.Env = overridden(f.status.Env, slices.Concat(command.Env, []string{"PWD=" + command.Dir})) // callers share one Env
	if err := f.launcher.start(command, p); err != nil {
		f.ended(p, true)
		return nil, err
	}
	return p, nil
}

// check lets the guard look, and tells the commands that ran what it took back. The lock is held.
func (f *Fence) check(ended *Process) {
	if f.guard == nil {
		return
	}
	moment := survey.Idle
	for p, began := range f.running {
		switch {
		case f.readOnly: // so every change is the person's
		case time.Since(began) > youth:
			moment = max(moment, survey.Lingering)
		case p == ended:
			moment = survey.Ended
		default:
			moment = max(moment, survey.Running)
		}
	}
	changed, notices := f.guard.Check(moment)
	for p := range f.running {
		p.notices = append(p.notices, notices...)
	}
	if sockets := f.base.foreignSockets(); changed || !slices.Equal(sockets, f.sockets) {
		f.sockets = sockets
		f.replan()
	}
}

func (f *Fence) replan() {
	if next := f.base.with(f.policy, append(f.guard.Finds(), f.sockets...)); !next.equals(f.plan) {
		f.plan = next
		f.launcher.update(next)
	}
}

func (f *Fence) tick() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.running) == 0 {
		f.ticker = nil
		return
	}
	began := time.Now()
	f.check(nil)
	f.ticker.Reset(max(checkInterval, 10*time.Since(began))) // where folders are polled, a check is not cheap
}

func (f *Fence) ended(p *Process, allGone bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, running := f.running[p]; running {
		f.check(p)
	}
	if allGone {
		delete(f.running, p)
	}
}

// Close ends every process, and removes the temporary folder.
func (f *Fence) Close() {
	f.open.Do(func() {
		f.openErr = errors.New("the bridge is stopping")
		close(f.opened)
	})
	select {
	case <-f.opened:
	default:
		return // nothing has run, and the worker ends with this process
	}
	f.mu.Lock()
	f.closed = true
	f.mu.Unlock()
	f.launcher.close()

	f.mu.Lock()
	defer f.mu.Unlock()
	for p := range f.running {
		f.check(p)
	}
	clear(f.running)
	if f.guard != nil {
		f.guard.Close()
	}
	if f.private != nil {
		f.private.remove()
	}
}
