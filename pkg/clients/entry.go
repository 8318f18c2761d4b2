package clients

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// An Entry tells a client how to start one server.
type Entry struct {
	Command string            `json:"command"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Other   jsontext.Value    `json:",embed"` //nolint:staticcheck // an option of this JSON package
}

// Starts reports whether the entry's command is a program of this name.
func (e Entry) Starts(program string) bool {
	name := e.Command[strings.LastIndexAny(e.Command, `/\`)+1:]
	return strings.TrimSuffix(strings.ToLower(name), ".exe") == program
}

// inherited is all that a server gets from a client that is built on the official SDK.
var inherited = []string{
	"HOME", "LOGNAME", "SHELL", "TERM", "USER",
	"APPDATA", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PROCESSOR_ARCHITECTURE", "PROGRAMFILES",
	"SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE",
}

// DesktopCommand starts the entry as Claude Desktop does: in the root folder, with a thin environment.
func (e Entry) DesktopCommand(ctx context.Context) *exec.Cmd {
	cmd := exec.CommandContext(ctx, e.Command, e.Args...)
	cmd.Dir = filepath.VolumeName(e.Command) + string(filepath.Separator)
	cmd.Env = []string{"PATH=/usr/bin:/bin:/usr/sbin:/sbin"}
	if runtime.GOOS == "windows" {
		cmd.Env = []string{"PATH=" + filepath.Join(os.Getenv("SYSTEMROOT"), "System32")}
	}
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	for name, value := range e.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}
