package sandbox

import (
	"path/filepath"
	"slices"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Scanners makes fences for outside programs that examine the person's files.
type Scanners struct {
	policy *policy.Policy
	login  func() login
}

// NewScanners returns a maker of fences that share one look at the login shell, which is taken on first use.
func NewScanners(p *policy.Policy) *Scanners {
	return &Scanners{policy: p, login: sync.OnceValue(func() login {
		l := loginEnvironment(p)
		// A scanner finds its interpreter on PATH, so no folder that the model can write stays there.
		l.path = slices.DeleteFunc(l.path, func(folder string) bool {
			return p.CouldBeWritten(filepath.Join(policy.RealPath(folder), "node"))
		})
		return l
	})}
}

// A ScannerFence holds one scanner, and the files that are copied into its Temp for it.
type ScannerFence struct {
	*Fence
	// Program is the full path of the scanner.
	Program string
}

// Open returns the fence for a program, which can read these folders and none other of the person's, and has no
// network. It fails if the program is missing.
func (s *Scanners) Open(name string, folders ...string) (*ScannerFence, error) {
	p := s.policy
	program, err := (&Fence{policy: p, login: s.login}).FindProgram(name)
	if err != nil {
		return nil, err
	}
	f := NewReadOnly(policy.New(policy.Settings{
		Home: p.Home, Sandbox: p.Sandbox, ReadOnly: true, MaxMemory: p.MaxMemory, MaxScratch: p.MaxScratch,
		AllowedPaths: folders,
	}))
	f.isForWork = false
	f.login = func() login {
		l := s.login()
		// With the program's real folder on PATH, its installation can be read.
		l.path = append(slices.Clone(l.path), filepath.Dir(policy.RealPath(program)))
		return l
	}
	return &ScannerFence{Fence: f, Program: program}, nil
}

// Variable returns a variable of the bridge, or else of the person's login shell.
func (s *Scanners) Variable(name string) string { return s.login().get(name) }
