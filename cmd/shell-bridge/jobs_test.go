package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell"
)

func TestInputIsEmptyUnlessGiven(t *testing.T) {
	s := start(t)
	testkit.Equal(t, s.run("cat"), "[exit 0]")
	testkit.Equal(t, s.OK("run_command", args{"command": "tr a b", "stdin": "aa"}), "bb\n[exit 0]")
	testkit.Equal(
		t,
		s.OK("run_command", args{"command": "echo unread", "stdin": strings.Repeat("x", 1<<20)}),
		"unread\n[exit 0]",
	)
}

func TestWhatALinePutsInTheBackgroundBecomesAJob(t *testing.T) {
	for name, env := range map[string]string{"bash": "", "interpreted": "shutdown"} {
		t.Run(name, func(t *testing.T) {
			s := start(t, "BLOCKED_COMMANDS="+env)
			output := s.works("eval :; (while sleep 1; do echo t; done) & echo up")
			testkit.Contains(t, output, "up\n")
			job := s.number(`runs on as job (\d+)`, output)
			testkit.Contains(t, s.waitFor(job, "^t$"), "running]")
			testkit.Contains(t, s.OK("stop_job", args{"jobId": job}), "[stopped]")
		})
	}
}

func TestATimeoutKillsTheWholeTreeAndKeepsTheOutput(t *testing.T) {
	test := func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		s, sleep := startIn(w, sandbox, "TIMEOUT=2s"), longSleep()
		s.works("true")
		output := s.OK(
			"run_command",
			args{
				"command": fmt.Sprintf("echo so far; (trap '' TERM; env -i setsid %s &); %[1]s & %[1]s", sleep),
				"timeout": 1000,
			},
		)
		testkit.Contains(t, output, "so far\n", "[timed out after 1s]")
		s.awaitProcesses(sleep, 0)
		testkit.Contains(
			t,
			s.OK("run_command", args{"command": "while :; do :; done", "timeout": 60_000}),
			"[timed out after 2s",
			"TIMEOUT",
		)
		testkit.Equal(t, s.works("echo next"), "next\n")
	}
	t.Run("off", func(t *testing.T) { test(t, newWorld(t), "SANDBOX=off") })
	eachFence(t, test)
}

func TestAMemoryHogEndsAtItsLimit(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		s := startIn(w, sandbox, "MAX_MEMORY=100MB")
		s.fails(
			`awk 'BEGIN { s = sprintf("%1000s", ""); for (i = 0; i < 400000; i++) a[i] = s i; while (1); }'`,
			"MAX_MEMORY",
			"[exit 137]",
		)
		testkit.Equal(t, s.works("echo next"), "next\n")
	})
}

func TestNoJobOutlivesItsBridge(t *testing.T) {
	test := func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		ends := map[string]func(session){
			"lost":    session.Kill,
			"stopped": func(s session) { testkit.Check(t, s.Close()) },
		}
		for state, end := range ends {
			s, sleep := startIn(w, sandbox), longSleep()
			job := s.background(line(fmt.Sprintf("echo began; (trap '' TERM HUP; %s &); %[1]s", sleep)))
			s.waitFor(job, "began")
			s.awaitProcesses(sleep, 2)
			next := startIn(w, sandbox)
			next.Fails("stop_job", args{"jobId": job}, "another client")
			end(s)
			s.awaitProcesses(sleep, 0)
			testkit.Equal(t, bridgetest.Record[shell.Listing](next.Bridge, "list_jobs", nil).Jobs[0].State, state)
			testkit.Contains(t, next.OK("read_job", args{"jobId": job}), "began\n", state)
			startIn(w, sandbox, "ALLOWED_PATHS="+w.Outside).Fails("read_job", args{"jobId": job}, "no job")
		}
	}
	t.Run("off", func(t *testing.T) { test(t, newWorld(t), "SANDBOX=off") })
	eachFence(t, test)
}

func TestACancelledCallEndsItsCommand(t *testing.T) {
	s, sleep := start(t), longSleep()
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = s.Call(ctx, "run_command", line(sleep)) }()
	s.awaitProcesses(sleep, 1)
	cancel()
	s.awaitProcesses(sleep, 0)
}

func TestACommandStillRunningWhenTheReplyIsDueBecomesAJob(t *testing.T) {
	s := start(t)
	output := s.run("echo early; until [ -e go ]; do sleep 0.2; done; echo late; exit 3")
	testkit.Equal(t, output, "early\n[job 1 running]")
	s.Fails("write_job", args{"jobId": 1, "input": "x"}, "run_background")
	s.Write("go", "")
	testkit.Equal(t, s.OK("read_job", args{"jobId": "1", "wait": 20_000}), "late\n[exit 3]")
}

func TestAJobIsWrittenToAndReadOnce(t *testing.T) {
	s := start(t)
	job := s.background(line("while read -r word; do echo \"got $word\"; done; echo bye"))
	s.OK("write_job", args{"jobId": job, "input": "one\n"})
	testkit.Equal(t, s.waitFor(job, "got one"), "got one\n[job 1 running]")
	testkit.Contains(t, s.OK("read_job", args{"jobId": job, "waitFor": "got", "wait": 50}), "not matched yet")
	s.Fails("read_job", args{"jobId": job, "waitFor": "("}, "regular expression")
	testkit.Contains(t, s.OK("write_job", args{"jobId": job, "input": "tw"}), "no newline")
	s.OK("write_job", args{"jobId": job, "input": "o\n", "close": true})
	testkit.Equal(
		t,
		s.OK("read_job", args{"jobId": job, "waitFor": "never"}),
		"got two\nbye\n[the job ended, and waitFor did not match]\n[exit 0]",
	)
	testkit.Equal(t, s.OK("read_job", args{"jobId": job, "offset": -4}), "bye\n[exit 0]")
	s.Fails("write_job", args{"jobId": job, "input": "x"}, "has ended")
	s.Fails("read_job", args{"jobId": "../1"}, "no job")
}

func TestATerminalDrivesPythonAndNode(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		s := startWithToolchains(w, sandbox)
		for _, program := range []string{"python3", "node"} {
			testkit.Program(t, program, program)
			job := s.background(args{"command": program, "tty": true})
			s.waitFor(job, "> $")
			s.OK("write_job", args{"jobId": job, "input": "6 * 7\n"})
			testkit.Omits(t, s.waitFor(job, `^42\n>+ $`), "\r", "\x1b")
			s.OK("write_job", args{"jobId": job, "input": "", "close": true})
			testkit.Contains(t, s.OK("read_job", args{"jobId": job, "wait": 20_000}), "[exit 0]")
		}
		job := s.background(
			args{"command": "read -rsp 'Password: ' word < /dev/tty; echo ${#word}; sleep 900", "tty": true},
		)
		s.waitFor(job, "Password: ")
		s.OK("write_job", args{"jobId": job, "input": "swordfish\n"})
		testkit.Omits(t, s.waitFor(job, "9\n"), "swordfish")
		s.OK("write_job", args{"jobId": job, "input": "\x03"})
		testkit.Contains(t, s.OK("read_job", args{"jobId": job, "wait": 20_000}), "[exit 130]")
	})
}

func TestOutputBecomesPlainText(t *testing.T) {
	s := start(t)
	for printed, want := range map[string]string{
		`\033[1;31mred\033[0m \033]0;title\007ok\n`: "red ok\n",
		`G\0r\0\366\0\337\0e\0\r\0\n\0plain\n`:      "Größe\r\nplain\n",
		`first\n\377\376G\0r\0\366\0\337\0e\0`:      "first\nGröße\n",
		`a\0\n\116\n\0`:                             "a上\n",
		`Gr\366\337e\nGr\303\266\303\237e\n`:        "Größe\nGröße\n",
		`fixed a bugs\n\0`:                          "fixed a bugs\n␀\n", `a\0b\0c\0d\0e\0`: "a␀b␀c␀d␀e␀\n",
		`one\0two\0`: "one␀two␀\n",
		`\360\237\231\202 \360\237\231\202 \360\237\n`: "🙂 🙂 \uFFFD\n",
	} {
		if got := s.works("printf '" + printed + "'"); got != want {
			t.Errorf("%s\n got %q\nwant %q", printed, got, want)
		}
	}
}

func TestLongOutputKeepsItsHeadAndTailAndCanBePaged(t *testing.T) {
	s := start(t)
	output := s.works("seq 40000")
	testkit.Contains(t, output, "1\n2\n", "bytes are left out", "39999\n40000\n")
	job, all := s.number(`jobId=(\d+)`, output), ""
	for offset := 0; ; {
		page := s.OK("read_job", args{"jobId": job, "offset": offset})
		numbers, _, _ := strings.Cut(page, "[")
		all += numbers
		if !strings.Contains(page, "continue with") {
			break
		}
		offset = s.number(`offset=(\d+)`, page)
	}
	var want strings.Builder
	for i := range 40000 {
		fmt.Fprintln(&want, i+1)
	}
	if all != want.String() {
		t.Fatalf("the pages differ from the output: got %d bytes, want %d", len(all), want.Len())
	}

	// These grow threefold as they are decoded.
	testkit.Contains(t, s.works(`head -c 40000 /dev/zero; echo END`), "bytes are left out", "END")
}

func TestEmojiAreCutBetweenCharacters(t *testing.T) {
	s := start(t)
	output := s.works(`printf x; yes 🙂🙂🙂🙂🙂🙂🙂🙂 | tr -d '\n' | head -c 50000000; echo END`)
	testkit.Contains(t, output, "x🙂", "bytes are left out", "🙂END\n")
	page := s.OK("read_job", args{"jobId": 1, "offset": 20_000_002})
	testkit.Contains(t, page, "bytes are gone", "🙂")
	for _, reply := range []string{output, page} {
		testkit.Equal(t, utf8.ValidString(reply), true)
		testkit.Omits(t, reply, "\uFFFD", "Ÿ")
	}
}

func TestMemoryAndDiskStayFlatAtAGigabyteOfOutput(t *testing.T) {
	s := start(t)
	resident := func() uint64 {
		memory, err := (&process.Process{Pid: int32(s.Process.Pid)}).MemoryInfo()
		testkit.Check(t, err)
		return memory.RSS
	}
	s.works("seq 100000")
	before := resident()
	job := s.background(line("yes 0123456789abcde | head -c 1073741824; echo END"))
	deadline := time.Now().Add(5 * time.Minute)
	for !strings.HasSuffix(s.OK("read_job", args{"jobId": job, "wait": 30_000}), "END\n[exit 0]") {
		if time.Now().After(deadline) {
			t.Fatal("the job has not ended after five minutes")
		}
	}
	if grown := int64(resident() - before); grown > 50<<20 {
		t.Fatalf("the bridge grew by %d bytes", grown)
	}
	info, err := os.Stat(fmt.Sprintf("%s/jobs/%d/output", s.State(), job))
	testkit.Check(t, err)
	testkit.Equal(t, info.Size(), 32<<20)
}

func TestManyCommandsAtOnceKeepTheirOwnOutput(t *testing.T) {
	s := start(t)
	replies := make(chan error)
	const calls = 50
	for i := range calls {
		go func() {
			result, err := s.Call(t.Context(), "run_command", line(fmt.Sprintf("sleep 0.1; echo %d; exit %[1]d", i)))
			if want := fmt.Sprintf("%d\n[exit %[1]d]", i); err == nil && result.Text() != want {
				err = fmt.Errorf("got %q, want %q", result.Text(), want)
			}
			replies <- err
		}()
	}
	for range calls {
		testkit.Check(t, <-replies)
	}
}
