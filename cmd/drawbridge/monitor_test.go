package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func (p *person) connect(bridge string, wrapper ...string) *bridgetest.Bridge {
	argv := slices.Concat(wrapper, []string{filepath.Join(built, bridge+"-bridge"), p.Dir, "--read-only=false"})
	return bridgetest.Connect(p.World, p.command(argv[0], argv[1:]...), "")
}

func TestTheMonitorInATerminal(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.Write("notes.txt", "password=hunter2hunter2\n\x1b]0;title\x07a line that only the trace holds\n")
	files, fenced, unfenced := p.connect(
		"filesystem",
	), p.connect(
		"shell",
	), p.connect(
		"shell",
		testkit.WithoutSandbox(t)...)
	files.OK("list_directory", object{"path": "."})
	term := p.inTerminal("monitor")
	term.shows("Calls (0)", "Bridges (")

	files.OK("read_file", object{"path": "notes.txt"})
	testkit.Omits(t, term.shows("read_file", "password=[REDACTED]", "only the trace holds"), "hunter2")
	files.Try("read_file", object{"path": "/etc/hostname"})
	term.shows("refused") // two bridges' calls reach it in any order
	fenced.OK("run_background", object{"command": "sleep 300"})
	term.shows("Calls (3)", "Jobs (1)", "sleep 300")
	term.press("Down", "Down")
	term.shows("→ refused", "outside the allowed")

	long, short := object{"command": "echo " + strings.Repeat("word ", 500) + "end"}, object{"command": "echo approved"}
	unfenced.Fails("run_command", long, "approval")
	unfenced.Fails("run_command", short, "approval")
	term.shows("Waiting for you (2)")
	term.press("Escape")
	term.shows("run_command, from")
	term.press("o", "k", "a", "y")
	term.shows("Choose a request first", "Waiting for you (2)")
	term.press("Down", "y")
	term.shows("Read all of the request first")
	term.press("n")
	term.shows("Denied.", "Waiting for you (1)")
	term.press("Down")
	if screen := term.shows("y approve", "    echo approved"); os.Getenv("SCREENSHOTS") != "" {
		testkit.Check(t, os.WriteFile(filepath.Join(os.Getenv("SCREENSHOTS"), "monitor.txt"), []byte(screen), 0o600))
	}
	term.press("a")
	term.shows("Enter confirms")
	term.press("y")
	term.shows("y approve")
	term.press("y")
	term.shows("Approved.")
	unfenced.Fails("run_command", long, "declined")
	testkit.Contains(t, unfenced.OK("run_command", short), "approved")

	term.tmux("resize-window", "-x", "20", "-y", "4")
	term.press("Down", "Space", "q")
	term.shows("ended with 0")
	files.OK("read_file", object{"path": "notes.txt"})
	p.Lacks(filepath.Join(p.State(), "monitor"))
	if exec.Command("grep", "-rq", "only the trace holds", p.State()).Run() == nil {
		t.Error("a reply stayed behind")
	}
}

// follow runs a command whose output is piped. The function that it gives waits for a line with some text.
func (p *person) follow(args ...string) func(text string) string {
	cmd := p.command(filepath.Join(built, "drawbridge"), args...)
	output, err := cmd.StdoutPipe()
	testkit.Check(p.T, err)
	testkit.Check(p.T, cmd.Start())
	p.T.Cleanup(func() {
		_ = cmd.Process.Kill()
		_, _ = io.Copy(io.Discard, output)
		_ = cmd.Wait()
	})
	lines := bufio.NewScanner(output)
	return func(text string) string {
		defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return lines.Text()
			}
		}
		p.T.Fatalf("no line had %q", text)
		return ""
	}
}

func TestPipedTheMonitorPrintsLinesAndHoldsNoCallUp(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.Write("a.txt", strings.Repeat("text ", 300)+"\n")
	plain := p.follow("monitor")
	asJSON := p.follow("monitor", "--json")
	plain("watching")
	asJSON("watching")
	p.runs("call", "create_task", `{"title": "Water the plants"}`)
	testkit.Contains(t, plain("create_task"), "task", "ok", " ms", "Water the plants")
	testkit.Contains(t, asJSON("create_task"), `"event":"call"`, `"reply":"{`)

	// Nobody reads their output now, so both come to a stand.
	files := p.connect("filesystem")
	for range 1500 {
		files.OK("read_file", object{"path": "a.txt"})
	}
}

func TestLogsAreMergedAndFollowed(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	testkit.Contains(t, p.runs("logs"), "Nothing has been logged")
	p.env = append(p.env, "TZ=UTC")
	desktop := filepath.Join(
		filepath.Dir(
			p.Write(p.desktopConfig(), config(object{"db": with(entry("x"), "env", object{"DSN": "open-sesame"})})),
		),
		"logs",
	)
	p.Write(desktop+"/mcp.log", "2026-01-01T00:00:01.000Z [info] [db] Initializing\r\n")
	theirs := p.Write(
		desktop+"/mcp-server-db.log",
		"2026-01-01T00:00:01.000Z [db] [info] Initializing { metadata: undefined }\n"+
			"Traceback: open-sesame \x1b[2J\n2026-01-01T00:00:03.000Z [db] [error] Gone\n",
	)
	p.Write(filepath.Join(p.State(), "logs", "task-bridge.log"),
		"time=2026-01-01T01:00:02.000+01:00 level=INFO msg=started\n")
	testkit.Equal(
		t,
		strings.Join(strings.Fields(strings.ReplaceAll(p.runs("logs"), "2026-01-01 00:00:0", "")), " "),
		"1.000 db info: Initializing { metadata: undefined } 1.000 db Traceback: [REDACTED] \uFFFD[2J "+
			"2.000 task-bridge level=INFO msg=started 3.000 db error: Gone",
	)
	testkit.Omits(t, p.runs("logs", "task"), "db")

	p.Write(desktop+"/mcp-server-other.log",
		"2026-01-01T00:00:01.000Z [other] [info] Initializing\nno ending, open-sesame")
	for _, broken := range []string{
		`{"mcpServers": {"db": {"env": {"DSN": "open-sesame", "PORT": 1}}}}`,
		`{"mcpServers": {"db": {"env": {"DSN": "open-sesame" "A": "b"`,
	} {
		p.Write(p.desktopConfig(), broken)
		testkit.Contains(t, p.runs("logs", "other"), "Initializing", "no ending, [REDACTED]")
	}

	until := p.follow("logs", "-f", "-n", "1")
	until("Gone")
	p.runs("call", "read_graph")
	until("memory-bridge") // a log that is new
	p.Write(theirs, "after a rotation\n")
	until("after a rotation")
}
