package clients

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// An Entry tells a client how to start one server.
type Entry struct {
	Type    string            `json:"type,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Other   jsontext.Value    `json:",embed"` //nolint:staticcheck // an option of this JSON package
}

// Argv gives the command and its arguments.
func (e Entry) Argv() []string { return append([]string{e.Command}, e.Args...) }

// Field gives one that Entry has no place for.
func (e Entry) Field(name string) gjson.Result { return gjson.GetBytes(e.Other, name) }

func programName(command string) string {
	return strings.TrimSuffix(strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:]), ".exe")
}

// Program gives the bare name of the program that the entry starts, also through WSL.
func (e Entry) Program() string {
	inner, _ := e.InsideWSL()
	return programName(inner.Command)
}

// inherited is all that a server gets from a client that is built on the official SDK.
var inherited = []string{
	"HOME", "LOGNAME", "SHELL", "TERM", "USER",
	"APPDATA", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PROCESSOR_ARCHITECTURE", "PROGRAMFILES",
	"SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE",
}

// A Launcher is the folder and the environment in which a client starts its servers.
type Launcher struct {
	Dir string
	Env map[string]string
}

// Launcher gives the root folder and a thin environment for Desktop. The others are taken to be started from this terminal.
func (m Machine) Launcher(client Client) Launcher {
	l := Launcher{Env: map[string]string{}}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if runtime.GOOS == "windows" {
			name = strings.ToUpper(name)
		}
		if name != "" && (client != Desktop || slices.Contains(inherited, name)) {
			l.Env[name] = value
		}
	}
	if l.Dir, _ = os.Getwd(); client == Desktop {
		l.Dir, l.Env["PATH"] = filepath.VolumeName(m.Home)+string(filepath.Separator), m.desktopPath()
	}
	return l
}

// Path gives the PATH that an entry's server gets.
func (l Launcher) Path(e Entry) string {
	for name, value := range e.Env {
		if name == "PATH" || runtime.GOOS == "windows" && strings.EqualFold(name, "PATH") {
			return value
		}
	}
	return l.Env["PATH"]
}

// FindOn gives the program of a name on a PATH, or "".
func FindOn(path, name string) string {
	for _, folder := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(found) {
			return found
		}
	}
	return ""
}

// Command starts an entry as the client does.
func (l Launcher) Command(e Entry) *exec.Cmd {
	cmd := &exec.Cmd{Path: e.Command, Args: e.Argv(), Dir: l.Dir}
	if found := FindOn(l.Path(e), e.Command); found != "" && !strings.ContainsAny(e.Command, `/\`) {
		cmd.Path = found
	}
	for _, variables := range []map[string]string{l.Env, e.Env} {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			cmd.Env = append(cmd.Env, name+"="+variables[name])
		}
	}
	return cmd
}
