package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// FindProgram returns the first of the candidates, each a full path or a name on PATH, that the model cannot have put
// there.
func FindProgram(p *policy.Policy, candidates ...string) (string, error) {
	for _, candidate := range candidates {
		paths := []string{candidate}
		if !filepath.IsAbs(candidate) {
			paths = nil
			for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
				paths = append(paths, filepath.Join(folder, candidate))
			}
		}
		for _, path := range paths {
			if path, err := exec.LookPath(path); err == nil && filepath.IsAbs(path) && isTrusted(p, path) {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("%s is not installed, or only where the tools can write", filepath.Base(candidates[0]))
}

// isTrusted reports whether the model can have put neither a program nor a link on the way to it.
func isTrusted(p *policy.Policy, program string) bool {
	return !p.CouldBeWritten(policy.RealPath(program)) && !hasWritableLink(p, program)
}

// FindHelper returns one of Drawbridge's own programs, from beside this one or else from PATH.
func FindHelper(p *policy.Policy, name string) (string, error) {
	path, err := policy.FindOwn(name, func(path string) bool { return isTrusted(p, path) })
	if err != nil {
		return "", err
	}
	return policy.RealPath(path), nil
}

// OwnCommand makes the command for a program that Drawbridge runs on its own account, outside
// the fence. The program is found as by FindProgram, and gets only the safe variables and these.
func OwnCommand(ctx context.Context, p *policy.Policy, argv []string, variables ...string) (*exec.Cmd, error) {
	program, err := FindProgram(p, argv[0])
	if err != nil {
		return nil, err
	}
	argv = append(behindShim(p, program), argv[1:]...)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = filepath.Dir(program), envList(safeEnvironment(os.Getenv, append(variables, "PATH")...))
	return cmd, nil
}
