package sandbox

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A testWorker is a worker in this process, with the bridge's end of its wire. Only its own thread is confined. It
// does not run reap, which would take other tests' children, so wait reaps each command by its ID.
type testWorker struct {
	*worker
	t      *testing.T
	bridge *wire
	job    uint64
}

func newTestWorker(t *testing.T, p *plan) *testWorker {
	t.Helper()
	var mark unix.Rlimit
	testkit.Check(t, unix.Getrlimit(markLimit, &mark))
	ours, theirs, err := socketPair()
	testkit.Check(t, err)
	w := &testWorker{worker: &worker{families: map[uint64]*family{}}, t: t, job: (rand.Uint64N(1<<30) + 1) << 32}
	firstJob := w.job + 1
	w.bridge, err = newWire(ours)
	testkit.Check(t, err)
	w.wire, err = newWire(theirs)
	testkit.Check(t, err)
	t.Cleanup(func() {
		for job := firstJob; job <= w.job; job++ {
			w.handle(request{Job: job, Signal: syscall.SIGKILL})
		}
		if w.confiner.thread != nil {
			close(w.confiner.thread)
		}
		w.conn.Close()
		w.bridge.conn.Close()
		testkit.Check(t, unix.Setrlimit(markLimit, &mark))
	})
	w.handle(request{Plan: p})
	testkit.Check(t, w.planErr)
	return w
}

func (w *testWorker) nextEvent() (e event) {
	w.t.Helper()
	testkit.Check(w.t, w.bridge.decoder.Decode(&e))
	return e
}

// launch starts a command, and returns its streams.
func (w *testWorker) launch(command Command) []*os.File {
	w.t.Helper()
	w.job++
	command.Env = []string{"PATH=/usr/bin:/bin"}
	w.handle(request{Job: w.job, Command: &command})
	started := w.nextEvent()
	testkit.Equal(w.t, started.Failure, "")
	files := w.bridge.takeFiles(started.Files)
	for _, file := range files {
		w.t.Cleanup(func() { file.Close() })
	}
	return files
}

// wait returns the exit of the latest command.
func (w *testWorker) wait() Exit {
	w.t.Helper()
	w.mu.Lock()
	pid := w.families[w.job].leader
	w.mu.Unlock()
	var status syscall.WaitStatus
	_, err := syscall.Wait4(pid, &status, 0, nil)
	testkit.Check(w.t, err)
	w.reaped(pid, status)
	return *w.nextEvent().Exit
}

func readAll(file *os.File) string {
	data, _ := io.ReadAll(file) // A terminal ends with an error.
	return string(data)
}

func sh(line string) []string { return []string{"sh", "-c", line} }

func TestTheWorkerGivesACommandItsStreams(t *testing.T) {
	w := newTestWorker(t, &plan{Mechanism: Off, MaxMemory: 1 << 40})
	files := w.launch(Command{Argv: sh("cat; echo oops >&2; exit 3"), Input: true, SplitErrors: true})
	_, err := files[1].WriteString("typed")
	testkit.Check(t, errors.Join(err, files[1].Close()))
	testkit.Equal(t, w.wait(), Exit{Code: 3})
	testkit.Equal(t, readAll(files[0]), "typed")
	testkit.Equal(t, readAll(files[2]), "oops\n")

	files = w.launch(Command{Argv: sh("stty size"), TTY: true})
	testkit.Equal(t, readAll(files[0]), "50 200\r\n")
	testkit.Equal(t, w.wait(), Exit{})

	w.handle(request{Job: w.job, Command: &Command{Argv: []string{"no-such-program"}}})
	testkit.Contains(t, w.nextEvent().Failure, "no-such-program", "not found")
}

func TestTheWorkerSignalsACommand(t *testing.T) {
	w := newTestWorker(t, &plan{Mechanism: Off, MaxMemory: 1 << 40})
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		w.launch(Command{Argv: []string{"sleep", "60"}})
		w.handle(request{Job: w.job, Signal: signal})
		testkit.Equal(t, w.wait(), Exit{Code: 128 + int(signal)})
	}
}

func TestTheWorkerKillsACommandThatUsesTooMuchMemory(t *testing.T) {
	w := newTestWorker(t, &plan{Mechanism: Off, MaxMemory: 1024})
	w.launch(Command{Argv: []string{"sleep", "60"}})
	testkit.Equal(t, w.wait(), Exit{Code: 137, Cause: "it used more than 1KiB of memory (MAX_MEMORY)"})
}

func TestLandlockAndTheListenerHoldACommandToThePlan(t *testing.T) {
	if landlockVersion(0) < landlockTruncate {
		testkit.Unavailable(t, "Landlock")
	}
	world := newWorld(t)
	world.Write("open/file", "")
	world.Link("open/link", "file")
	world.Write("app/.env", "secret")
	world.Write("app/frozen/file", "kept")
	world.Write(world.Outside+"/notes", "kept")
	f := New(policyOf(world, policy.Settings{
		Sandbox: Landlock, DeniedPaths: []string{".env"}, ReadOnlyPaths: []string{world.Path("app/frozen")},
	}))
	defer f.Close()

	for _, line := range []string{
		"echo a > open/new && cat app/frozen/file",
		"chmod 700 open/file && touch open/file && touch -d @86400 open/file",
		`chown -h "$(id -u)" open/link`,
		"sleep 60 & kill $! && wait; kill -0 0 && kill -0 -$$",
	} {
		if output, code := run(t, f, world.Dir, sh(line)...); code != 0 {
			t.Errorf("%s exits with %d: %s", line, code, output)
		}
	}
	info, err := os.Stat(world.Path("open/file"))
	testkit.Check(t, err)
	testkit.Equal(t, info.Mode().Perm(), 0o700)
	testkit.Equal(t, info.ModTime().UTC(), time.Unix(86400, 0).UTC())

	for _, line := range []string{
		"cat app/.env",
		"echo x > app/frozen/file",
		"chmod 600 app/frozen/file",
		"cat ../project-next-door/notes",
		"chmod 600 ../project-next-door/notes",
		"kill -0 $PPID",
		"kill -0 -$PPID",
		"echo x > .mcp.json",
		"mv open/file .mcp.json",
	} {
		if output, code := run(t, f, world.Dir, sh(line)...); code == 0 {
			t.Errorf("%s is allowed: %s", line, output)
		}
	}
	world.Holds("app/frozen/file", "kept")
	world.Lacks(".mcp.json")
}

func TestAnUnnamedFileInMemoryCountsOnce(t *testing.T) {
	const size = 2 << 20
	self := []int{os.Getpid()}
	before := unnamedFiles(self)
	fd, err := unix.MemfdCreate("test", unix.MFD_CLOEXEC)
	testkit.Check(t, err)
	defer unix.Close(fd)
	testkit.Check(t, unix.Fallocate(fd, 0, 0, size))
	testkit.Equal(t, unnamedFiles(append(self, os.Getpid()))-before, size)
}
