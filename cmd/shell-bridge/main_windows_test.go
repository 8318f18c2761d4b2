package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// The test binary is also the program that these tests run, since Windows has no sleep or cat.
func init() {
	switch os.Args[len(os.Args)-1] {
	case "hold": // while it runs, its folder cannot be removed
		_ = os.WriteFile("held", nil, 0o644)
		time.Sleep(15 * time.Minute)
	case "copy":
		_, _ = io.Copy(os.Stdout, os.Stdin)
	case "oem":
		_, _ = os.Stdout.WriteString("Gr\x94\xe1e\n")
	default:
		return
	}
	os.Exit(0)
}

func startOnWindows(t *testing.T) (s session, helper string) {
	t.Helper()
	self, err := os.Executable()
	testkit.Check(t, err)
	// With this PATH, and no PROGRAMFILES, Git's bash is not found.
	path := "PATH=" + filepath.Join(os.Getenv("SYSTEMROOT"), "System32")
	return startIn(testkit.NewWorld(t), "SANDBOX=off", "BLOCKED_COMMANDS=shutdown", path), "'" + self + "' "
}

func TestWindowsRunsBashSyntaxWithoutBash(t *testing.T) {
	s, helper := startOnWindows(t)
	testkit.Equal(
		t,
		s.works(
			"echo one > a.txt; echo two >> a.txt; echo x > /dev/null; "+
				"echo *.txt | "+helper+"copy; "+helper+"copy < a.txt",
		),
		"a.txt\none\ntwo\n",
	)
	testkit.Equal(t, s.run(helper+"copy"), "[exit 0]")
	testkit.Equal(t, s.run(`cmd /c "exit 3"`), "[exit 3]")
	testkit.Equal(t, s.run(`cmd //c "exit 4"`), "[exit 4]")
	variables := strings.ToLower(s.works(`cmd /c set`))
	testkit.Contains(t, variables, "pathext=.com", "nodefaultcurrentdirectoryinexepath=1")
	s.Fails("run_command", line("echo x > ../outside"), "outside the allowed folders")
	s.Fails("run_command", line(`cmd /c "SHUTDOWN.EXE /?"`), "BLOCKED_COMMANDS")
	for _, command := range []string{`cmd /u /c "echo Größe"`, helper + "oem"} {
		testkit.Equal(t, strings.TrimSpace(s.works(command)), "Größe")
	}
}

func TestWindowsLeavesNoDescendant(t *testing.T) {
	eventually := func(what string, holds func() bool) {
		t.Helper()
		for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal(what)
			}
		}
	}
	s, helper := startOnWindows(t)
	for _, killed := range []bool{false, true} {
		folder := filepath.Dir(s.Write("busy/file", ""))
		call := args{"command": "echo so far; " + helper + "hold & " + helper + "hold", "cwd": "busy"}
		if killed {
			s.background(call)
		} else {
			call["timeout"] = 3000
			testkit.Contains(t, s.OK("run_command", call), "so far\n", "[timed out after 3s]")
		}
		eventually("it never ran", func() bool { return os.Remove(folder+"/held") == nil })
		if killed {
			testkit.Equal(t, os.RemoveAll(folder) != nil, true)
			s.Kill()
		}
		eventually("a process still runs", func() bool { return os.RemoveAll(folder) == nil })
	}
}

func TestWindowsGivesAJobATerminal(t *testing.T) {
	s, _ := startOnWindows(t)
	// Wine attaches the console, but unlike Windows it does not make that the standard streams.
	job := s.background(args{"command": `cmd /c 'cmd < CONIN$ > CONOUT$'`, "tty": true})
	s.OK("write_job", args{"jobId": job, "input": "set /a 6*7*101\n"})
	testkit.Omits(t, s.waitFor(job, "4242"), "\x1b")
}

func TestWindowsAsksBeforeAnUnlistedCommand(t *testing.T) {
	w := testkit.NewWorld(t)
	person := bridgetest.Person(func(string) (string, args) { return "decline", nil })
	s := session{bridgetest.Connect(w, bridgetest.Command(w, nil, "ALLOWED_COMMANDS=hostname"), "", person.Option())}
	testkit.Equal(t, s.situation().Sandbox, "none")
	s.works("HOSTNAME.EXE")
	s.Fails("run_command", line("cmd /c mkdir made"), "declined")
	s.Fails("run_command", line("path=. hostname"), "ALLOWED_COMMANDS")
	w.Lacks("made")
}
