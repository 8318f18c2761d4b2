package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// A terminal is a tmux server of the test's own, with drawbridge in its one pane.
type terminal struct {
	*person
	socket string
}

func (p *person) inTerminal(args ...string) terminal {
	return p.terminalOf(filepath.Join(built, "drawbridge"), args...)
}

func (p *person) terminalOf(program string, args ...string) terminal {
	folder, err := os.MkdirTemp("", "tmux") //nolint:usetesting // a socket's path must be short
	testkit.Check(p.T, err)
	term := terminal{p, filepath.Join(folder, "s")}
	p.T.Cleanup(func() {
		_ = p.command("tmux", "-S", term.socket, "kill-server").Run()
		os.RemoveAll(folder)
	})
	term.tmux(
		append(
			[]string{
				"new-session",
				"-d",
				"-x",
				"110",
				"-y",
				"34",
				"sh",
				"-c",
				`"$@"; echo "ended with $?"; sleep 600`,
				"sh",
				program,
			},
			args...)...)
	return term
}

func (t terminal) tmux(args ...string) string {
	t.T.Helper()
	output, err := t.command(
		testkit.Program(t.T, "tmux", "tmux"),
		append([]string{"-u", "-f", os.DevNull, "-S", t.socket}, args...)...).CombinedOutput()
	if err != nil {
		t.T.Fatalf("tmux %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func (t terminal) press(keys ...string) { t.tmux(append([]string{"send-keys"}, keys...)...) }

// shows waits until the screen holds all these, and gives it.
func (t terminal) shows(parts ...string) (screen string) {
	t.T.Helper()
	defer func() {
		if t.T.Failed() {
			t.T.Log(screen)
		}
	}()
	for _, part := range parts {
		testkit.Eventually(t.T, part, func() bool {
			screen = t.tmux("capture-pane", "-p", "-J", "-S", "-200")
			return strings.Contains(screen, part)
		})
	}
	return screen
}

func (t terminal) answer(question, words string) {
	t.T.Helper()
	t.shows(question)
	t.press(words, "Enter")
}
