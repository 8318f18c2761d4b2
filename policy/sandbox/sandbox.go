// Package sandbox starts child processes inside the policy's fence, and with a scrubbed environment.
//
// Start with New, which returns a Fence; Fence.Start returns a Process. On Linux and macOS one worker, a second copy
// of this program, starts all commands, so a program that uses a Fence calls Serve first in its main. OwnCommand and
// Tether are for the programs that Drawbridge runs outside the fence.
//
// Inside, a Fence sets up an enclosure, which turns the policy into a plan of paths (plan.go). Its launcher sends that
// to the worker, whose confiner enforces it with one of the mechanisms. docs/sandbox.md says what each of them holds.
// On Linux, package intercept makes the commands' changes for them.
package sandbox

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// The mechanisms, as SANDBOX names them.
const (
	Bubblewrap = "bwrap"
	Landlock   = "landlock"
	Seatbelt   = "seatbelt"
	Off        = policy.SandboxOff
	// None is what is left when SANDBOX is auto and no mechanism works.
	None = policy.SandboxNone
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
	// Cache is a folder, as they see it, that commands can write and that outlasts the bridge.
	Cache string
	// Policy is the fence's, which by now also protects the folders on the login shell's PATH.
	Policy *policy.Policy
	// HasProxy says that commands with a Gate can reach that. SeesConnections says that it also hears of their attempts
	// to get past it.
	HasProxy, SeesConnections bool
	// Self is where commands find this program.
	Self string
	// Listens says that each change in the allowed folders goes through the command's supervisor.
	Listens bool
}

// Fenced reports whether the kernel confines commands.
func (s Status) Fenced() bool { return s.Mechanism != Off && s.Mechanism != None }

// A Fence is safe for concurrent use. It does nothing until it is first used.
type Fence struct {
	policy   *policy.Policy
	readOnly bool
	// isForWork says that its commands do the person's work, and so have a home of their own and a proxy. A helper's or
	// a scanner's have neither.
	isForWork bool
	// isOnTrial marks the fence of a trial, which needs none itself.
	isOnTrial bool
	// programs are shown with their installations, beyond those on PATH.
	programs []string
	// worker is the program that runs as the worker, if that is not this one.
	worker string
	// landlockLimit, if set, is the newest version of Landlock to use.
	landlockLimit int
	login         func() login
	scratch       *scratch

	mu sync.Mutex
	// current is where new commands start, or nil. Those in outdated may still have commands.
	current  *enclosure
	outdated []*enclosure
	isClosed bool
}

// New returns the fence of a policy. The caller must Close it.
func New(p *policy.Policy) *Fence {
	return &Fence{
		policy:    p,
		isForWork: true,
		login:     sync.OnceValue(func() login { return loginEnvironment(p) }),
		scratch:   &scratch{policy: p},
	}
}

// sessionVariables let a program reach the person's agents, desktop, containers and proxy.
var sessionVariables = strings.Fields(`SSH_AUTH_SOCK GPG_TTY DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_RUNTIME_DIR
	DBUS_SESSION_BUS_ADDRESS DOCKER_HOST HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy`)

// Unfenced returns a Fence that confines nothing, for lines that the person has approved. The caller must Close it.
func (f *Fence) Unfenced() *Fence {
	settings := f.policy.Settings
	settings.Sandbox, settings.PassEnv = Off, slices.Concat(settings.PassEnv, sessionVariables)
	unfenced := New(policy.New(settings))
	unfenced.login = f.login
	return unfenced
}

// Variable returns a variable of the bridge, or else of the person's login shell.
func (f *Fence) Variable(name string) string { return f.login().get(name) }

// PersonsCommand makes the command for one of the person's own programs, which the bridge runs outside the fence for
// its credentials. It gets their whole environment, and starts in the root folder.
func (f *Fence) PersonsCommand(ctx context.Context, argv []string) (*exec.Cmd, error) {
	program, err := f.FindProgram(argv[0])
	if err != nil {
		return nil, err
	}
	// A program that it starts by name must not be one that a command has written.
	withPath := f.policy.WithPrograms(f.login().path)
	path := slices.DeleteFunc(slices.Clone(f.login().path), func(folder string) bool {
		return !isTrusted(withPath, filepath.Join(folder, "program"))
	})
	cmd := exec.CommandContext(ctx, program, argv[1:]...)
	cmd.Dir, cmd.WaitDelay = string(filepath.Separator), time.Second
	cmd.Env = slices.Concat(envList(f.login().variables), os.Environ(),
		[]string{"PATH=" + strings.Join(path, string(filepath.ListSeparator))})
	cmd.Env = slices.DeleteFunc(cmd.Env, isSecret)
	return cmd, nil
}

// Policy returns the policy that the Fence enforces.
func (f *Fence) Policy() *policy.Policy { return f.policy }

// NewReadOnly makes a fence in which the allowed folders are only read, whatever the policy allows.
// It also shows these programs, given by their full paths, with their installations.
func NewReadOnly(p *policy.Policy, programs ...string) *Fence {
	f := New(p)
	f.readOnly, f.programs = true, programs
	return f
}

// NewSealed returns a fence for a helper of Drawbridge's own. It has none of the person's folders or variables, and no
// network.
func NewSealed(p *policy.Policy, maxMemory int64) *Fence {
	f := NewReadOnly(policy.New(policy.Settings{
		Home: p.Home, Sandbox: p.Sandbox, ReadOnly: true, MaxMemory: maxMemory, MaxScratch: p.MaxScratch,
	}))
	f.isForWork, f.login = false, func() login { return login{} }
	return f
}

// Temp returns the commands' private folder, as they see it.
func (f *Fence) Temp(ctx context.Context) string {
	status, _ := f.Status(ctx) // Start reports the failure.
	return status.Temp
}

// FindProgram returns the full path of a program that the model cannot have put there. It looks on the login shell's
// PATH, and where Go installs.
func (f *Fence) FindProgram(name string) (string, error) {
	candidates := []string{name}
	if !filepath.IsAbs(name) {
		home, _ := os.UserHomeDir()
		candidates = nil
		for _, folder := range append(slices.Clone(f.login().path), filepath.Join(home, "go", "bin")) {
			candidates = append(candidates, filepath.Join(folder, name))
		}
	}
	return FindProgram(f.policy, candidates...)
}

// Prepare asks the login shell ahead of the first command, since a profile with nvm in it takes a second. It keeps no
// process.
func (f *Fence) Prepare() { f.login() }

// Status returns the fence that is in force, and sets it up first if need be.
func (f *Fence) Status(ctx context.Context) (Status, error) {
	e, err := f.enclosure(ctx)
	if err != nil {
		return Status{}, err
	}
	return e.status, nil
}

// Start runs a command, whose changes are not kept. The caller must call the Process's Wait, and then WaitAll.
func (f *Fence) Start(ctx context.Context, command Command) (*Process, error) {
	return f.StartUnder(ctx, command, Oversight{})
}

// StartUnder is Start for a command whose changes and connections are decided on.
func (f *Fence) StartUnder(ctx context.Context, command Command, oversight Oversight) (*Process, error) {
	for {
		e, err := f.enclosure(ctx)
		if err != nil {
			return nil, err
		}
		if oversight.Files == nil {
			oversight.Files = strictSupervisor{e.policy}
		}
		if p, err := e.start(command, oversight); !errors.Is(err, errOutdated) {
			return p, err
		}
	}
}

// enclosure returns an enclosure that fits the folders as they are now, and sets one up if need be.
func (f *Fence) enclosure(ctx context.Context) (*enclosure, error) {
	const maxSetUps = 5
	for range maxSetUps {
		f.mu.Lock()
		if f.current == nil && !f.isClosed {
			f.current = newEnclosure(f)
		}
		e := f.current
		f.mu.Unlock()
		if e == nil {
			return nil, errStopping
		}
		select {
		case <-e.opened:
		case <-ctx.Done():
			return nil, errors.New(
				"the fence is still looking through the allowed folders, which it does once; try again shortly",
			)
		}
		if e.openErr == nil && e.isCurrent() {
			return e, nil
		}
		f.retire(e)
		if e.openErr != nil {
			return nil, e.openErr
		}
	}
	return nil, errOutdated
}

// retire lets the next command have a new enclosure. The old one closes when its last command ends.
func (f *Fence) retire(old *enclosure) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.current != old {
		return
	}
	f.current = nil
	f.outdated = slices.DeleteFunc(append(f.outdated, old), func(e *enclosure) bool {
		if !e.isIdle() {
			return false
		}
		go e.close()
		return true
	})
}

// Close ends every process, and removes the temporary folder.
func (f *Fence) Close() {
	f.mu.Lock()
	all := f.outdated
	if f.current != nil {
		all = append(all, f.current)
	}
	f.current, f.outdated, f.isClosed = nil, nil, true
	f.mu.Unlock()
	for _, e := range all {
		e.close()
	}
	f.scratch.remove()
}

// NewSealedFor is NewSealed for a helper that other fences do not show. program is its path, from FindHelper.
// The helper is also the worker, and so calls Serve. The program that starts it then need not link the worker's code.
func NewSealedFor(p *policy.Policy, maxMemory int64, program string) *Fence {
	f := NewSealed(p, maxMemory)
	f.worker = program
	return f
}
