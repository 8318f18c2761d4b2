package main

import (
	"fmt"
	"os"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// withSmallStateDisk starts the bridge with its state folder on a disk of 30 MB.
func withSmallStateDisk(w *testkit.World, env ...string) (s session, beside func(line string)) {
	w.T.Helper()
	testkit.Check(w.T, os.MkdirAll(w.State(), 0o700))
	return withOwnMounts(w, fmt.Sprintf("mount -t tmpfs -o size=30m small %q", w.State()), env...)
}

func TestAJobThatFillsItsTemporaryFolderIsStopped(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		s, _ := withSmallStateDisk(w, sandbox)
		job := s.background(line(`cat /dev/zero > "$TMPDIR/full"; ` + longSleep()))
		testkit.Contains(
			t,
			s.OK("read_job", args{"jobId": job, "wait": 20_000}),
			"nearly filled the disk",
			"$TMPDIR was emptied",
		)
		s.OK("stop_job", args{"jobId": job})
		testkit.Equal(t, s.works(`rm -f "$TMPDIR/full" && ls "$TMPDIR" | grep -c full; true`), "0\n")

		s.fails(`cat /dev/zero > "$XDG_CACHE_HOME/full"`, "the cache was emptied")
		s.works(`echo fits > "$XDG_CACHE_HOME/small"`)
	})
}

func TestScratchSpaceHasALimit(t *testing.T) {
	w := newWorld(t)
	s, _ := withSmallStateDisk(w, "MAX_SCRATCH=5MB")
	write := func(name string) string { return `head -c 3000000 /dev/zero > "$TMPDIR/` + name + `"` }
	s.works(write("first"))
	testkit.Contains(t, s.run(write("second")), "more than 5MiB (MAX_SCRATCH)")
	s.fails(`ls "$TMPDIR/first"`)
}

func TestAJobCanBeStoppedWhenNothingCanBeRecorded(t *testing.T) {
	s, beside := withSmallStateDisk(newWorld(t))
	sleep := longSleep()
	job := s.background(line(sleep))
	beside(fmt.Sprintf("cat /dev/zero > %q; true", s.State()+"/full"))
	testkit.Eventually(
		t,
		"a refusal for want of room",
		func() bool { return s.Try("run_command", line("true")).IsError },
	)
	s.OK("stop_job", args{"jobId": job})
	s.awaitProcesses(sleep, 0)
}

func TestSharedMemoryCountsAndIsFreed(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	python := testkit.Program(t, "python3", "Python 3")
	s := start(t, "SANDBOX=bwrap", "MAX_MEMORY=60MB")
	if result := s.Try("get_current_directory", nil); result.IsError {
		testkit.Unavailable(t, result.Text())
	}
	s.works("echo small > /dev/shm/kept")
	s.fails("head -c 90000000 /dev/zero > /dev/shm/large", "MAX_MEMORY")
	testkit.Equal(t, s.works("ls /dev/shm"), "kept\n")
	s.fails("head -c 90000000 /dev/zero > /dev/large")

	s.Write("memfd.py", `import ctypes, os, time
file = ctypes.CDLL(None).memfd_create(b"x", 0)
for _ in range(200):
    os.write(file, bytes(1000000))
time.sleep(20)
`)
	s.fails(python+" memfd.py", "MAX_MEMORY")
}
