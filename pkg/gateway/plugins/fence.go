package plugins

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A program is a local plugin's, with the fence that it runs in.
type program struct {
	path string
	env  []string
	// policy lacks the plugin's own installation, which only its fence has.
	policy  *policy.Policy
	fence   *sandbox.Fence
	isFree  bool
	isInert bool // it can change nothing
}

func (h *Host) newProgram(s spec) (p *program, err error) {
	shared := h.env.Policy
	settings := shared.Settings
	if s.AllowedPaths != nil {
		folders, err := fullPaths(s.AllowedPaths)
		if err != nil {
			return nil, err
		}
		settings.SetAllowedPaths(folders)
	}
	if s.ReadOnlyPaths != nil {
		if settings.ReadOnlyPaths, err = fullPaths(s.ReadOnlyPaths); err != nil {
			return nil, err
		}
	}
	if s.PassEnv != nil {
		settings.PassEnv = s.PassEnv
	}
	if s.ReadOnly != nil {
		settings.SetReadOnly(*s.ReadOnly)
	}
	if s.Network != nil {
		settings.Network = *s.Network
	}
	if s.Sandbox != nil && !*s.Sandbox {
		settings.Sandbox = sandbox.Off
	} else if s.Sandbox != nil && settings.Sandbox == sandbox.Off {
		settings.Sandbox = "auto"
	}
	p = &program{policy: policy.New(settings), isFree: settings.Sandbox == sandbox.Off}
	p.isInert = p.policy.WritesNothing() && !settings.Network && !p.isFree
	if p.path, err = h.finder.FindProgram(withHome(s.Command[0])); err != nil {
		return nil, err
	}
	for name, value := range s.Env {
		p.env = append(p.env, name+"="+withHome(value))
	}
	settings.ReadOnlyPaths = slices.Clone(settings.ReadOnlyPaths)
	for _, word := range append([]string{p.path}, s.Command[1:]...) {
		word = withHome(word)
		place := installation(word)
		// A link that a tool could have made must not widen the fence.
		if place != "" && p.policy.IsMerelyOutside(place) && !sandbox.HasLinkWithin(shared, word) &&
			!sandbox.HasLinkWithin(p.policy, word) {
			settings.ReadOnlyPaths = append(
				settings.ReadOnlyPaths,
				place,
				word,
			) // the second brings the links on its way
		}
	}
	p.fence = sandbox.New(policy.New(settings))
	return p, nil
}

func fullPaths(spellings list) (paths []string, err error) {
	for _, spelled := range spellings {
		path, err := policy.FullPath(spelled)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func withHome(word string) string {
	if path, err := policy.FullPath(word); err == nil && strings.HasPrefix(word, "~") {
		return path
	}
	return word
}

// installation gives what a file in a command needs to be read: its packages, or else itself.
func installation(word string) string {
	if info, err := os.Stat(word); !filepath.IsAbs(word) || err != nil || !info.Mode().IsRegular() {
		return ""
	}
	const packages = string(filepath.Separator) + "node_modules"
	file := policy.RealPath(word)
	if before, _, isPackaged := strings.Cut(file, packages+string(filepath.Separator)); isPackaged {
		return before + packages
	} else if environment := filepath.Dir(filepath.Dir(word)); exists(filepath.Join(environment, "pyvenv.cfg")) {
		return environment
	}
	return file
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// start never falls back to no fence.
func (p *program) start(ctx context.Context, command sandbox.Command) (*sandbox.Process, error) {
	status, err := p.fence.Status(ctx)
	if err != nil {
		return nil, err
	} else if !status.Fenced() && !p.isFree {
		return nil, policy.Refuse(
			"this system has no sandbox; to run the plugin with all their rights, the person adds `sandbox: false` to it",
		)
	}
	command.Argv, command.Env, command.Dir = append([]string{p.path}, command.Argv...), p.env, status.Temp
	if start := p.policy.Start(); exists(start) {
		command.Dir = start
	} else if command.Dir == "" {
		command.Dir = os.TempDir()
	}
	return p.fence.Start(ctx, command)
}

func exitError(exit sandbox.Exit) error {
	if exit.Cause != "" {
		return errors.New(exit.Cause)
	}
	return fmt.Errorf("exit code %d", exit.Code)
}
