package sandbox

import (
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/guarded"
	"github.com/drawbridge-mcp/drawbridge/policy/intercept"
)

// A strictSupervisor serves a command that was started without one. It keeps nothing and has nobody to ask, so it
// refuses every change to a never-writable path.
type strictSupervisor struct{ policy *policy.Policy }

func (s strictSupervisor) Handle(call *intercept.Call) error {
	if call.Do == nil {
		return nil
	}
	check := s.policy.NewCommandCheck()
	isFolder := call.At.Mode.IsDir() || call.Op == intercept.MakeFolder
	isGuarded := false
	for _, path := range []string{call.At.Path, call.To.Path} {
		if path == "" {
			continue
		}
		rule, err := check.Write(path, isFolder)
		if err != nil {
			return err
		}
		isGuarded = isGuarded || rule != ""
	}
	switch call.Op {
	case intercept.MakeLink:
		isGuarded = isGuarded || guarded.LinkRule(s.policy, call.At.Path, call.Target) != ""
	case intercept.Rename:
		moves, err := guarded.Moves(check, call.At.Path, call.To.Path, isFolder)
		isGuarded = isGuarded || err != nil || moves != nil
	case intercept.Exchange:
		isGuarded = isGuarded || isFolder || call.To.Mode.IsDir()
	}
	if isGuarded {
		return policy.Refuse("%q is never writable", call.At.Path)
	}
	return call.Do()
}
