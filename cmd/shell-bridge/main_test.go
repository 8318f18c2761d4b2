package main

import (
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell"
)

func TestMain(m *testing.M) {
	testkit.ServeWithoutSandbox()
	serveActs()
	bridgetest.Main(m, main, "filesystem-bridge")
}

type args = bridgetest.Args

// A session is a running shell-bridge.
type session struct{ *bridgetest.Bridge }

func newWorld(t *testing.T) *testkit.World {
	t.Helper()
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	return testkit.NewWorld(t)
}

func start(t *testing.T, env ...string) session {
	t.Helper()
	return startIn(newWorld(t), env...)
}

// Without GORACE, each run of the built-in shell would sleep for a second under the race detector.
func startIn(w *testkit.World, env ...string) session {
	return session{bridgetest.Start(w, append([]string{"PASS_ENV=GORACE"}, env...)...)}
}

// eachFence runs a test under every mechanism of this system.
func eachFence(t *testing.T, test func(t *testing.T, w *testkit.World, sandbox string)) {
	t.Helper()
	t.Parallel()
	mechanisms := map[string][]string{"linux": {"bwrap", "landlock"}, "darwin": {"seatbelt"}}
	for _, mechanism := range mechanisms[runtime.GOOS] {
		t.Run(mechanism, func(t *testing.T) {
			w, sandbox := newWorld(t), "SANDBOX="+mechanism
			if result := startIn(w, sandbox).Try("get_current_directory", nil); result.IsError {
				testkit.Unavailable(t, mechanism+": "+result.Text())
			}
			test(t, w, sandbox)
		})
	}
}

func line(command string) args { return args{"command": command} }

func (s session) run(command string) string {
	s.T.Helper()
	return withoutCoverageWarning(s.OK("run_command", line(command)))
}

// withoutCoverageWarning removes what the built-in shell prints as it exits, in a build for coverage.
func withoutCoverageWarning(output string) string {
	before, after, found := strings.Cut(output, "warning: GOCOVERDIR not set, no coverage data emitted\n")
	if found && before != "" && !strings.HasSuffix(before, "\n") {
		before += "\n" // A reply ends the output's last line.
	}
	if found {
		after = withoutCoverageWarning(after)
	}
	return before + after
}

// works runs a command that must exit with 0, and gives its output.
func (s session) works(command string) string {
	s.T.Helper()
	output, worked := strings.CutSuffix(s.run(command), "[exit 0]")
	if !worked {
		s.T.Fatalf("%s\nfailed:\n%s", command, output)
	}
	return changeLine.ReplaceAllString(output, "")
}

// changeLine matches the line of a reply that tells what a command changed, and captures the change's id.
var changeLine = regexp.MustCompile(`(?m)^\[change (\d+): .*\]\n`)

// fails runs a command that must exit with another code and print these words.
func (s session) fails(command string, words ...string) string {
	s.T.Helper()
	output := s.run(command)
	if !regexp.MustCompile(`\[exit [1-9]\d*\]$`).MatchString(output) {
		s.T.Fatalf("%s\ndid not fail:\n%s", command, output)
	}
	testkit.Contains(s.T, output, words...)
	return output
}

func (s session) number(pattern, text string) int {
	s.T.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if found == nil {
		s.T.Fatalf("%s is missing from:\n%.2000s", pattern, text)
	}
	number, _ := strconv.Atoi(found[1])
	return number
}

func (s session) background(a args) int {
	s.T.Helper()
	return s.number(`\[job (\d+) running\]$`, s.OK("run_background", a))
}

func (s session) waitFor(job int, pattern string) string {
	s.T.Helper()
	output := s.OK("read_job", args{"jobId": job, "waitFor": pattern})
	testkit.Omits(s.T, output, "waitFor did not", "waitFor has not")
	return output
}

func (s session) situation() shell.Situation {
	s.T.Helper()
	return bridgetest.Record[shell.Situation](s.Bridge, "get_current_directory", nil)
}

// longSleep gives a command that only this test runs, so that its processes can be counted.
func longSleep() string {
	return "sleep 900." + strconv.Itoa(os.Getpid()) + strconv.Itoa(time.Now().Nanosecond())
}

func (s session) awaitProcesses(command string, want int) {
	s.T.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		all, err := process.Processes()
		testkit.Check(s.T, err)
		count := 0
		for _, p := range all {
			if running, _ := p.Cmdline(); running == command {
				count++
			}
		}
		if count == want {
			return
		}
		if time.Now().After(deadline) {
			s.T.Fatalf("%d processes run %q, want %d", count, command, want)
		}
	}
}

func TestReference(t *testing.T) { start(t).CheckReference("shell") }

func TestOnlyChangeDirectoryLasts(t *testing.T) {
	s := start(t)
	s.Write("a/b/file", "")
	s.works("cd a; export X=1")
	testkit.Equal(t, s.run(`pwd; echo "[$X]"`), s.Dir+"\n[]\n[exit 0]")
	s.OK("change_directory", args{"path": "a"})
	testkit.Equal(t, s.run("ls"), "b\n[in "+s.Path("a")+"]\n[exit 0]")
	testkit.Contains(t, s.OK("run_command", args{"command": "ls", "cwd": "a/b"}), "file\n[in "+s.Path("a/b"))
	testkit.Equal(t, s.situation().Cwd, s.Path("a"))

	s.Link("a/out", s.Outside)
	for _, path := range []string{s.Outside, "../..", "a/out"} {
		s.Fails("change_directory", args{"path": path}, "outside the allowed folders")
		s.Fails("run_command", args{"command": "ls", "cwd": path}, "outside the allowed folders")
	}
	s.Fails("change_directory", args{"path": "a/b/file"}, "is not a folder")
	s.works("cd .. && rm -r a")
	s.Fails("run_command", line("ls"), "no longer exists", "change_directory")
	s.OK("change_directory", args{"path": "."})
	testkit.Equal(t, s.run("true"), "[exit 0]")
}

func TestCommandsGetTheLoginPathAndNoSecret(t *testing.T) {
	w := newWorld(t)
	testkit.Check(t, os.Chmod(w.Write(w.Home+"/tools/mine", "#!/bin/sh\necho from my profile\n"), 0o755))
	w.Write(
		w.Home+"/.profile",
		"echo welcome\nexport PATH=$HOME/tools:$PATH PROFILE_TOKEN=hidden FROM_PROFILE=passed\n",
	)
	s := startIn(w, "SHELL=/bin/sh", "API_KEY=hidden", "WANTED=passed", "PASS_ENV=WANTED, FROM_PROFILE")
	testkit.Equal(t, s.works("mine"), "from my profile\n")
	env := s.works("env; cat /proc/*/environ 2>/dev/null; true")
	testkit.Contains(t, env, "WANTED=passed", "FROM_PROFILE=passed", "HOME="+w.State())
	testkit.Omits(t, env, "hidden", "ALLOWED_PATHS")
}

func TestBadCommandsAreNamed(t *testing.T) {
	s := start(t)
	s.Fails("run_command", line(" \n"), "empty")
	s.Fails("run_command", line("echo \x00"), "NUL")
	s.Fails("run_command", line(strings.Repeat("x", 2<<20)), "limit of 1 MB")
	s.fails("echo 'open", "unexpected EOF")
	s.fails("-x", "not found")
	testkit.Equal(t, strings.TrimSpace(s.works("wc -c <<END\n"+strings.Repeat("x", 500_000)+"\nEND")), "500001")
	startIn(s.World, "ALLOWED_PATHS=").Fails("run_command", line("ls"), "no folder is allowed")
}

func TestCommandsAreOnRecordWithoutSecretsOrInput(t *testing.T) {
	s := start(t)
	s.OK("run_command", args{"command": "API_TOKEN=hunter2hunter2 cat; exit 4", "stdin": "dear diary"})
	s.OK("read_job", args{"jobId": s.background(line("exit 5")), "wait": 20_000})
	var all string
	for _, entry := range s.Chain() {
		all += entry.Kind + " " + string(entry.Data) + "\n"
	}
	testkit.Contains(t, all, "cat; exit 4", `"exit":4`, `"cwd":"`+s.Dir, `job {"cause":"","exit":5,"job":1`)
	testkit.Omits(t, all, "hunter2", "diary")
}

func TestTailKeepsOnlyTheEndAndTheRestCanBeRead(t *testing.T) {
	s := start(t)
	tail := func(command string) string { return s.OK("run_command", args{"command": command, "tail": 2}) }
	testkit.Equal(t, tail("seq 2"), "1\n2\n[exit 0]")
	testkit.Equal(t, tail("seq 5; exit 3"), "[read_job with jobId=1 and offset=0 gives all 10 bytes]\n4\n5\n[exit 3]")
	testkit.Contains(t, s.OK("read_job", args{"jobId": 1, "offset": 0}), "1\n2\n3\n4\n5\n")
	testkit.Contains(t, tail("seq 100000"), "bytes]\n99999\n100000\n[exit 0]")
}
