package testkit

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"testing"
)

// InRepo returns the path of a file of this project.
func InRepo(path string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(self), "..", "..", path)
}

// An App is an Electron app's main process, run by Node on the stand-in for Electron.
type App struct {
	Process *os.Process
	// Inspector is the address of its debugger, if Node's arguments ask for one.
	Inspector string
	// Quit waits for its end.
	Quit func() error
}

// NodeWebSocket returns the variable with which Node has a WebSocket, through which the stand-in for Electron
// drives a browser. Node 22 has one anyway, and Node 20.10 behind a flag.
func NodeWebSocket(t testing.TB) string {
	t.Helper()
	node := Program(t, "node", "Node.js")
	for _, variable := range []string{"NODE_OPTIONS=", "NODE_OPTIONS=--experimental-websocket"} {
		probe := exec.Command(node, "--eval", "WebSocket")
		probe.Env = append(os.Environ(), variable)
		if probe.Run() == nil {
			return variable
		}
	}
	Unavailable(t, "a Node.js with WebSocket; install 20.10 or later")
	return ""
}

// StartApp returns when the app's script has run.
func (w *World) StartApp(arguments []string, env ...string) *App {
	w.T.Helper()
	modules := filepath.Join(w.Outside, "node_modules")
	if _, err := os.Stat(modules); err != nil {
		w.Link(filepath.Join(modules, "drawbridge-electron"), InRepo("pkg/app/electron"))
		w.Write(filepath.Join(modules, "started.js"), `setImmediate(() => process.stderr.write("started\n"))`)
	}
	cmd := exec.Command(Program(w.T, "node", "Node.js"), append([]string{"--require=started"}, arguments...)...)
	cmd.Env = slices.Concat(w.Env(),
		[]string{"NODE_PATH=" + modules + string(os.PathListSeparator) + InRepo("examples/notes-app/stand-in")}, env)
	stdin, err := cmd.StdinPipe()
	Check(w.T, err)
	stderr, err := cmd.StderrPipe()
	Check(w.T, err)
	Check(w.T, cmd.Start())
	w.T.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	said := ""
	for lines := bufio.NewScanner(stderr); lines.Scan(); said += lines.Text() + "\n" {
		if lines.Text() == "started" {
			go io.Copy(io.Discard, stderr) //nolint:errcheck // only so that the app is not held up
			return &App{cmd.Process, regexp.MustCompile(`ws://\S+`).FindString(said), sync.OnceValue(func() error {
				stdin.Close()
				return cmd.Wait()
			})}
		}
	}
	w.T.Fatalf("the app did not start:\n%s", said)
	return nil
}
