//go:build unix

package main

import (
	"io"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// types answers `drawbridge approve` on a terminal, and gives what that showed.
func (p *person) types(answer, id string) string {
	p.T.Helper()
	cmd := p.command(filepath.Join(built, "drawbridge"), "approve", id)
	terminal, err := pty.Start(cmd)
	testkit.Check(p.T, err)
	defer terminal.Close()
	_, err = io.WriteString(terminal, answer+"\n")
	testkit.Check(p.T, err)
	shown, _ := io.ReadAll(terminal)
	_ = cmd.Wait()
	return string(shown)
}

func TestApproveAsksOnTheTerminal(t *testing.T) {
	p := newPerson(t)
	p.runs("install", ".", "--write")
	id := p.unfenced("touch a")
	testkit.Contains(t, p.runs("approve"), id, "waiting", "touch a")

	piped := p.command(filepath.Join(built, "drawbridge"), "approve", id)
	piped.Stdin, piped.SysProcAttr = strings.NewReader("y\n"), &syscall.SysProcAttr{Setsid: true}
	output, _ := piped.CombinedOutput()
	testkit.Contains(t, string(output), "no terminal")
	testkit.Contains(t, p.fails("approve", id, "--yes"), "scriptedApprovals")
	testkit.Contains(t, p.types("", id), "touch a", p.Dir, "Denied")
	testkit.Equal(t, p.unfenced("touch a"), id)
	p.Lacks("a")

	testkit.Contains(t, p.types("y", id), "Approved")
	testkit.Equal(t, p.unfenced("touch a b") != "", true)
	testkit.Equal(t, p.unfenced("touch a"), "")
	p.Holds("a", "")
	testkit.Equal(t, p.unfenced("touch a"), id)

	p.types("a", id)
	testkit.Equal(t, p.unfenced("touch c"), "")
	p.runs("approve", "--revoke", gjson.Get(p.runs("approve", "--json"), `#(answer=="always").id`).Str)
	testkit.Equal(t, p.unfenced("touch d") != "", true)
}

func TestScriptedApprovalsAreForThePersonsScriptsAlone(t *testing.T) {
	p := newPerson(t)
	p.Write(p.State()+"/config.yaml", "scriptedApprovals: true\n")
	p.runs("install", ".", "--write")
	id := p.unfenced("touch a")
	bySelf := "'" + built + "/drawbridge' approve --yes " + id
	p.runs("approve", "--yes", p.unfenced(bySelf))
	testkit.Equal(t, p.unfenced(bySelf), "")
	testkit.Equal(t, p.unfenced("touch a"), id)

	// A record that is changed after its answer allows nothing.
	p.runs("approve", "--yes", id)
	record := p.State() + "/approvals/" + id + ".json"
	p.Write(record, strings.Replace(p.Read(record), "touch a", "touch b", 1))
	for _, command := range []string{"touch b", "touch a"} {
		if p.unfenced(command) == "" {
			t.Fatalf("%q ran, want a request for approval", command)
		}
	}
	p.Lacks("a")
}

func TestInstallShowsTheFence(t *testing.T) {
	p := newPerson(t)
	testkit.Contains(t, p.runs("install", ".", "--bridges", "shell"), "shell-bridge answers", "sandbox: ",
		"the hosts that you agree to", "takes back what a command changed")
	testkit.Contains(t, p.runs("install", "--bridges", "shell", "--network=No"), "no network")
	testkit.Contains(t, p.runs("install", ".", "--bridges", "shell"), "no network")
	testkit.Contains(t, p.fails("install", "--network=maybe"), "ask, true, false")
	testkit.Contains(t, p.runs("install", "--bridges", "shell", "--network"), "the whole network")
	testkit.Contains(t, p.runs("call", "run_command", `{"command": "seq 30000"}`), "jobId=1", "[exit 0]")
	testkit.Contains(t, p.runs("call", "read_job", `{"jobId": 1, "offset": 60000}`), "\n15000\n")
}
