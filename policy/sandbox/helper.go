package sandbox

import "github.com/drawbridge-mcp/drawbridge/policy"

// NewSealedFor is NewSealed for a helper that other fences do not show. program is its path, from FindHelper.
func NewSealedFor(p *policy.Policy, maxMemory int64, program string) *Fence {
	f := NewSealed(p, maxMemory)
	f.login = func() login { return login{path: []string{program}} } // What is on the PATH can be read.
	return f
}
