package clients

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// inheritedVariables are all that a server gets from a client that is built on the official SDK, apart from PATH.
var inheritedVariables = []string{
	"HOME", "LOGNAME", "SHELL", "TERM", "USER",
	"APPDATA", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PROCESSOR_ARCHITECTURE", "PROGRAMFILES",
	"SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE",
}

// A Launcher is the folder and the environment in which a client starts its servers.
type Launcher struct {
	Dir string
	Env map[string]string
}

// Launcher returns how a client starts its servers. Desktop starts them in the root folder, with a thin environment.
// The other clients are taken to be started from this terminal, with its folder and its environment.
func (m Machine) Launcher(client Client) Launcher {
	env := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if runtime.GOOS == "windows" {
			name = strings.ToUpper(name)
		}
		if name != "" && (client != Desktop || slices.Contains(inheritedVariables, name)) {
			env[name] = value
		}
	}
	if client == Desktop {
		env["PATH"] = m.desktopPath()
		return Launcher{Dir: filepath.VolumeName(m.Home) + string(filepath.Separator), Env: env}
	}
	dir, _ := os.Getwd() // An empty Dir means the present folder too.
	return Launcher{Dir: dir, Env: env}
}

// Path returns the PATH that an entry's server gets: the entry's own, or else the client's.
func (l Launcher) Path(e Entry) string {
	for name, value := range e.Env {
		if name == "PATH" || runtime.GOOS == "windows" && strings.EqualFold(name, "PATH") {
			return value
		}
	}
	return l.Env["PATH"]
}

// Command returns the command, not yet started, that runs an entry as the client would.
func (l Launcher) Command(e Entry) *exec.Cmd {
	cmd := &exec.Cmd{Path: e.Command, Args: e.Argv(), Dir: l.Dir}
	if found := FindOn(l.Path(e), e.Command); found != "" && !strings.ContainsAny(e.Command, `/\`) {
		cmd.Path = found
	}
	cmd.Env = append(environ(l.Env), environ(e.Env)...) // Of two values for a name, the later one counts.
	return cmd
}

// environ returns variables as NAME=value, sorted by name.
func environ(variables map[string]string) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, name+"="+variables[name])
	}
	return list
}

// FindOn returns the full path of the first program of that name in path, a list of folders like PATH, or "".
func FindOn(path, name string) string {
	for _, folder := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(found) {
			return found
		}
	}
	return ""
}
