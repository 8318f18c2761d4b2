package sandbox

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Scanners makes fences for the commands in policy.ScannerCommands.
type Scanners struct {
	policy *policy.Policy
	login  func() login
}

// NewScanners starts nothing.
func NewScanners(p *policy.Policy) *Scanners {
	return &Scanners{p, sync.OnceValue(func() login {
		l := loginEnvironment(p)
		// A scanner finds its interpreter on PATH.
		l.path = slices.DeleteFunc(l.path, func(folder string) bool {
			return p.CouldBeWritten(filepath.Join(policy.RealPath(folder), "node"))
		})
		return l
	})}
}

// A ScannerFence holds one scanner, and the files that are copied into its Temp for it.
type ScannerFence struct {
	*Fence
	command policy.ScannerCommand
	program string
}

// Open gives the fence for a command, which can read these folders and none other of the person's. It fails if the program is missing.
func (s *Scanners) Open(name string, folders ...string) (*ScannerFence, error) {
	command, p := policy.ScannerCommands()[name], s.policy
	program, err := (&Fence{policy: p, login: s.login}).FindProgram(command.Argv()[0])
	if err != nil {
		return nil, err
	}
	f := NewReadOnly(policy.New(policy.Settings{
		Home: p.Home, Sandbox: p.Sandbox, ReadOnly: true, MaxMemory: p.MaxMemory, MaxScratch: p.MaxScratch,
		Network: command.Network, AllowedPaths: folders,
	}))
	f.login = func() login {
		l := s.login()
		l.path = append(slices.Clone(l.path), filepath.Dir(policy.RealPath(program))) // so that its installation can be read
		return l
	}
	return &ScannerFence{f, command, program}, nil
}

// Variable gives a variable of the bridge, or else of the person's login shell.
func (s *Scanners) Variable(name string) string { return s.login().get(name) }

// Run starts one of the commands of this fence's program, with its errors apart from its output.
func (f *ScannerFence) Run(ctx context.Context, name, dir string, env []string) (*Process, error) {
	argv := policy.ScannerCommands()[name].Argv()
	if len(argv) == 0 || argv[0] != f.command.Argv()[0] {
		return nil, fmt.Errorf("%q is not an allowed scanner command", name)
	}
	argv[0] = f.program
	return f.Start(ctx, Command{Argv: argv, Dir: dir, Env: env, Input: true, SplitErrors: true})
}
