package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

func TestMain(m *testing.M) {
	bridgetest.Main(m, main, "relay-bridge", "filesystem-bridge", "shell-bridge")
}

type args = bridgetest.Args

type side struct{ *bridgetest.Bridge }

func world(t *testing.T) *testkit.World {
	t.Helper()
	t.Parallel()
	return testkit.NewWorld(t)
}

// otherHome is the same project, as the far side of a relay has it.
func otherHome(w *testkit.World) *testkit.World {
	return &testkit.World{T: w.T, Home: filepath.Join(w.Outside, "far"), Dir: w.Dir, Outside: w.Outside}
}

func desktop(w *testkit.World, env ...string) side { return side{bridgetest.Start(w, env...)} }

func code(w *testkit.World, env ...string) side { return desktop(w, append(env, "RELAY_SIDE=code")...) }

func (s side) post(tool string, a args) string {
	s.T.Helper()
	return bridgetest.Record[relay.Trigger](s.Bridge, tool, a).ID
}

func (s side) send(prompt string) string {
	s.T.Helper()
	return s.post("send_to_claude_code", args{"prompt": prompt})
}

func (s side) status(id string, wait int) relay.Trigger {
	s.T.Helper()
	return bridgetest.Record[relay.Trigger](s.Bridge, "check_trigger_status", args{"triggerId": id, "wait": wait})
}

// ends waits for a trigger, which must end with this status and these words.
func (s side) ends(id string, want mailbox.Status, words ...string) (t relay.Trigger) {
	s.T.Helper()
	testkit.Eventually(s.T, "the trigger's end", func() bool {
		t = s.status(id, 5000)
		return t.Status.Ended()
	})
	if t.Status != want {
		s.T.Fatalf("the trigger has %s: %+v", t.Status, t)
	}
	testkit.Contains(s.T, t.Result, words...)
	return t
}

func (s side) inbox() []relay.Letter {
	s.T.Helper()
	return bridgetest.Record[relay.Mail](s.Bridge, "check_inbox", nil).Messages
}

func box(w *testkit.World, rel ...string) string {
	return filepath.Join(append([]string{w.State(), "relay", "mailbox"}, rel...)...)
}

func verb(w *testkit.World, env []string, words ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(bridgetest.Helpers, "relay-bridge"), append([]string{"--verb"}, words...)...)
	cmd.Dir, cmd.Env = w.Dir, slices.Concat(w.Env(), []string{"ALLOWED_PATHS=" + w.Dir, "READ_ONLY=false"}, env)
	return cmd
}

func runs(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", cmd.Args, err, output)
	}
	return string(output)
}

// startWorker returns once it waits for jobs.
func startWorker(w *testkit.World, env ...string) (kill func()) {
	w.T.Helper()
	var said reply.Tail
	cmd := verb(w, env, "work")
	cmd.Stderr = &said
	testkit.Check(w.T, cmd.Start())
	end := func(how os.Signal) {
		_ = cmd.Process.Signal(how)
		_ = cmd.Wait()
	}
	var once sync.Once
	w.T.Cleanup(func() { once.Do(func() { end(os.Interrupt) }) })
	testkit.Eventually(w.T, "the worker", func() bool { return said.String() != "" })
	testkit.Contains(w.T, said.String(), "waiting for jobs")
	return func() { once.Do(func() { end(os.Kill) }) }
}

// standIn puts a script in Claude Code's place, for tests of the mailbox. It logs each prompt, and does not end for
// one that starts with "hang".
func standIn(w *testkit.World, path string) (setting string) {
	w.T.Helper()
	testkit.OnlyOn(w.T, "linux", "darwin")
	testkit.Check(w.T, os.Chmod(w.Write(path, fmt.Sprintf(`#!/bin/sh
[ "$1" = --version ] && exec echo 0.1 stand-in
read -r heading; read -r blank; read -r prompt
echo "$prompt" >>%q
echo '{"type":"assistant","session_id":"s1","message":'\
'{"content":[{"type":"tool_use","name":"mcp__shell-bridge__run_command"}]}}'
case $prompt in hang*) exec sleep 300;; crash*) echo "no such flag" >&2; exit 3;; esac
for last; do :; done
echo '{"type":"result","subtype":"success","result":"did '"$prompt $last"'"}'
`, w.Outside+"/ran")), 0o755))
	return "CLAUDE_PATH=" + path
}

func ran(w *testkit.World) []string {
	logged, _ := os.ReadFile(w.Outside + "/ran")
	return strings.Fields(string(logged))
}

func TestReference(t *testing.T) {
	w := world(t)
	desktop(w).CheckReference("relay", code(w).Bridge)
}

func TestEachSideHasOnlyItsTools(t *testing.T) {
	w := world(t)
	_, err := code(w).Call(t.Context(), "send_to_claude_code", args{"prompt": "x"})
	testkit.Fails(t, err, "not found")
	_, err = desktop(w).Call(t.Context(), "code_review", args{"path": "."})
	testkit.Fails(t, err, "not found")
	w.Lacks(box(w))
}
