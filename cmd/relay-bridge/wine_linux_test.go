package main

import (
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
)

func TestTheRoundTripBetweenWineAndLinux(t *testing.T) {
	if os.Getenv("DRAWBRIDGE_TEST_WINE") == "" {
		t.Skip("this test needs Wine, in which .ci/full runs it")
	}
	testkit.Check(t, os.MkdirAll("/mnt/c", 0o755))
	testkit.Check(t, unix.Mount("/root/.wine/drive_c", "/mnt/c", "", unix.MS_BIND, "")) // as WSL has it
	testkit.Check(t, os.RemoveAll("/mnt/c/relay test"))
	w := testkit.NewWorld(t)
	w.Dir = "/mnt/c/relay test/My Project"
	note := w.Write("note.txt", "good morning\r\n")
	w.Write("private/plan.txt", "TOPSECRET")
	runs(t, verb(w, nil, "pair", "--other-home", `C:\relay test\.drawbridge`))
	model := testkit.StartModel(t, editNote, call("read_file", `{"path": "private/plan.txt"}`))
	startWorker(w, model.Env...)

	windows := func(env ...string) side {
		cmd := exec.Command("wine", bridgetest.Helpers+"/relay-bridge.exe")
		cmd.Env = append(
			append(
				os.Environ(),
				`DRAWBRIDGE_HOME=C:\relay test\.drawbridge`,
				`ALLOWED_PATHS=C:\relay test\My Project`,
				`DENIED_PATHS=C:\relay test\My Project\private`,
			),
			env...)
		return side{bridgetest.Connect(w, cmd, "")}
	}
	testkit.Check(t, exec.Command("wineserver", "--persistent").Run()) // or it would hold the bridge's pipes
	testkit.Check(t, exec.Command("wine", "cmd", "/c", "exit").Run())
	d := windows()
	d.ends(d.send("greet"), mailbox.Completed, "finished")
	w.Holds(note, "good morning\r\n")

	d = windows("READ_ONLY=false")
	testkit.Contains(t, d.OK("get_claude_code_status", nil), `"system":"linux"`, `C:\\relay test\\My Project`)
	done := d.ends(
		d.post("send_to_claude_code", args{"prompt": "greet", "path": "/mnt/c/relay test/My Project"}),
		mailbox.Completed,
		"finished",
	)
	w.Holds(note, "good evening\r\n")
	testkit.Equal(t, done.FilesChanged, []string{`C:\relay test\My Project\note.txt`})
	testkit.Omits(t, model.Heard(), "TOPSECRET")

	c := code(w)
	asked := c.post("analyze_performance", args{"path": "note.txt"})
	testkit.Equal(t, d.inbox()[0].Parameters["path"], `C:\relay test\My Project\note.txt`)
	d.OK("reply_to_trigger", args{"triggerId": asked, "result": "Nothing is slow."})
	c.ends(asked, mailbox.Completed, "Nothing is slow.")
}
