package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/pkg/supervise"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A program is the executable of a local plugin, with the fence that it runs in.
type program struct {
	path string
	env  []string
	// policy is the plugin's own. It lacks the plugin's installation, which only the fence lets it read.
	policy     *policy.Policy
	fence      *sandbox.Fence
	supervisor *supervise.Supervisor
	// name is the plugin's, and dir is the folder that it starts in.
	name, dir string
	// isUnfenced says that the person has turned the sandbox off for it.
	isUnfenced bool
}

// isReadOnly reports whether the program can change nothing, here or elsewhere.
func (p *program) isReadOnly() bool { return p.policy.WritesNothing() && !p.isOpenWorld() }

// isOpenWorld reports whether the program can reach beyond this machine with no question to the person.
func (p *program) isOpenWorld() bool {
	return p.policy.Network || len(p.policy.Hosts()) > 0 || p.isUnfenced
}

// newProgram finds the program in a plugin's command, and prepares its fence. The caller closes the fence.
func (h *Host) newProgram(s spec) (*program, error) {
	settings, err := s.applyTo(h.env.Policy.Settings)
	if err != nil {
		return nil, err
	}
	path, err := h.finder.FindProgram(expandHome(s.Command[0]))
	if err != nil {
		return nil, err
	}
	p := &program{path: path, policy: policy.New(settings), isUnfenced: settings.Sandbox == sandbox.Off}
	others := h.policiesBeside(s)
	if err := cmp.Or(p.checkOutOfReach(s, others), p.chooseDir(s.Cwd)); err != nil {
		return nil, err
	}
	if !settings.Network && !settings.AsksForHosts {
		p.env = []string{"npm_config_fetch_retries=0"} // Otherwise npx takes over a minute to give up.
	}
	for name, value := range s.Env {
		p.env = append(p.env, name+"="+expandHome(value))
	}
	installed := p.installedPaths(s.Command[1:], others)
	if !settings.Ceiling.ListsPlugin(s.Command) {
		// Otherwise a plugin such as `cat FILE` would show any file.
		installed = slices.DeleteFunc(installed, func(path string) bool {
			return settings.Ceiling.CheckFolder(policy.RealPath(path)) != nil
		})
	}
	p.fence = sandbox.New(p.policy.WithInstallation(installed))
	p.name, p.supervisor = s.Name, supervise.New(p.fence, h.env.Audit)
	return p, nil
}

// chooseDir sets the folder in which the program starts: cwd, or else its first.
func (p *program) chooseDir(cwd string) (err error) {
	if cwd == "" {
		p.dir = p.policy.Start()
		return nil
	}
	if p.dir, err = policy.FullPath(
		cwd,
	); err == nil &&
		(!ondisk.Exists(p.dir) || !p.isUnfenced && p.policy.CheckRead(p.dir) != nil) {
		return fmt.Errorf("its cwd %s is not there, or is not in its allowedPaths or readOnlyPaths", cwd)
	}
	return err
}

// applyTo returns settings with those replaced that the plugin declares for itself.
func (s spec) applyTo(settings policy.Settings) (policy.Settings, error) {
	settings.Plugin = strings.ToLower(s.Name)
	if s.AllowedPaths != nil {
		folders, err := fullPaths(s.AllowedPaths)
		if err != nil {
			return settings, err
		}
		settings.SetAllowedPaths(folders)
	}
	if s.ReadOnlyPaths != nil {
		folders, err := fullPaths(s.ReadOnlyPaths)
		if err != nil {
			return settings, err
		}
		settings.ReadOnlyPaths = folders
	}
	if s.PassEnv != nil {
		settings.PassEnv = s.PassEnv
	}
	if s.ReadOnly != nil {
		settings.SetReadOnly(*s.ReadOnly)
	}
	if s.Network != nil {
		if err := settings.SetNetwork(*s.Network); err != nil {
			return settings, err
		}
	}
	if s.AllowedHosts != nil {
		hosts, err := policy.ParseHosts(strings.Join(s.AllowedHosts, " "))
		if err != nil {
			return settings, err
		}
		settings.SetAllowedHosts(hosts, "in the plugin's file")
	}
	switch {
	case s.Sandbox == nil:
	case !*s.Sandbox:
		settings.Sandbox = sandbox.Off
		return settings, settings.Ceiling.CheckSandboxOff()
	case settings.Sandbox == sandbox.Off:
		settings.Sandbox = "auto"
	}
	return settings, nil
}

// fullPaths returns the full path for each one as the person has spelled it.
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

// expandHome returns a word with a leading ~ replaced by the home folder, and any other word as it is.
func expandHome(word string) string {
	if path, err := policy.FullPath(word); err == nil && strings.HasPrefix(word, "~") {
		return path
	}
	return word
}

// start runs the program in its fence, with command.Argv as its arguments. Where there is no sandbox it refuses, and
// never falls back to running without one.
func (p *program) start(ctx context.Context, command supervise.Command, reach supervise.Reach) (*supervise.Run, error) {
	status, err := p.fence.Status(ctx)
	if err != nil {
		return nil, err
	}
	if !status.Fenced() && !p.isUnfenced {
		return nil, policy.Refuse("this system has no sandbox; " +
			"to run the plugin with all their rights, the person adds `sandbox: false` to it")
	}
	command.Argv = append([]string{p.path}, command.Argv...)
	command.Env = p.env
	command.Dir = p.dir
	if !ondisk.Exists(command.Dir) {
		command.Dir = cmp.Or(status.Temp, os.TempDir())
	}
	command.Tool, command.Line = "plugin "+p.name, strings.Join(command.Argv, " ")
	command.Reach = func() supervise.Reach { return reach }
	return p.supervisor.Start(ctx, command)
}

// exitError returns the error that says how a process has ended.
func exitError(exit sandbox.Exit) error {
	if exit.Cause != "" {
		return errors.New(exit.Cause)
	}
	return fmt.Errorf("exit code %d", exit.Code)
}

// waitAndKillRest waits for a process to end. It then kills all that the process has started, so that nothing stays
// behind or holds its pipes.
func waitAndKillRest(process *sandbox.Process) sandbox.Exit {
	exit := process.Wait()
	process.Kill()
	process.WaitAll()
	return exit
}
