package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// These are the bytes of SQLite's index that a writer locks, and that whoever moves a read mark does.
const writerByte, markBytes = "120 ", "12[4-7] "

// holds reports whether a process has an exclusive lock on a file in the state folder. The name may be followed by a
// space and a pattern of the lock's first byte.
func (p *person) holds(pid int, lock string) bool {
	name, start, _ := strings.Cut(lock, " ")
	var file unix.Stat_t
	if unix.Stat(filepath.Join(p.State(), name), &file) != nil {
		return false
	}
	line := regexp.MustCompile(fmt.Sprintf(`WRITE +%d \w+:\w+:%d %s`, pid, file.Ino, start))
	return line.MatchString(p.Read("/proc/locks"))
}

// suspend returns once every thread of the process has stopped.
func (p *person) suspend(process *os.Process) {
	testkit.Check(p.T, process.Signal(syscall.SIGSTOP))
	var info unix.Siginfo
	testkit.Check(p.T, unix.Waitid(unix.P_PID, process.Pid, &info, unix.WSTOPPED, nil))
}

// suspendHolder keeps a bridge writing, and suspends it at a moment when it holds a certain lock, and no other
// that every call needs.
func (t *trial) suspendHolder(name string) (pid int, resume func()) {
	b := t.connect(t.bridge)
	ctx, cancel := context.WithCancel(t.T.Context())
	var writing sync.WaitGroup
	writing.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			_, _ = b.Call(t.T.Context(), t.tool, t.store(fmt.Sprint("busy", i)))
		}
	})
	resume = func() {
		cancel()
		_ = b.Process.Signal(syscall.SIGCONT)
		writing.Wait()
	}
	t.T.Cleanup(resume)
	pid = b.Process.Pid
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		t.suspend(b.Process)
		isOther := func(lock string) bool { return lock != name && t.holds(pid, lock) }
		common := []string{"audit/lock", databases[t.bridge] + "-shm " + markBytes}
		if t.holds(pid, name) && !slices.ContainsFunc(common, isOther) {
			return pid, resume
		}
		testkit.Check(t.T, b.Process.Signal(syscall.SIGCONT))
	}
	t.T.Fatalf("%s was never locked", name)
	return 0, nil
}

func TestASuspendedBridgeIsNamedAndNotWaitedFor(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ bridge, locked, read string }{
		{"task", "audit/lock", "list_tasks"},
		{"task", "tasks.db-shm " + writerByte, "list_tasks"},
		{"memory", "memory.db-shm " + writerByte, "read_graph"},
		{"filesystem", "undo/lock", "list_directory"},
	} {
		t.Run(strings.Fields(c.locked)[0], func(t *testing.T) {
			t.Parallel()
			p := newPerson(t)
			p.Write("a.txt", "END\n")
			p.Write("b.txt", "END\n")
			trial := &trial{person: p, writer: writers[c.bridge], bridge: c.bridge}
			other := p.connect(c.bridge)
			trial.writes(other)
			pid, resume := trial.suspendHolder(c.locked)

			var readArgs object
			if c.bridge == "filesystem" {
				readArgs = object{"path": "."}
			}
			holder := fmt.Sprintf("%s-bridge (pid %d), which is suspended", c.bridge, pid)
			other.OK(c.read, readArgs)
			other.Fails(trial.tool, trial.store("refused"), holder)
			resume()
			trial.check(other)
			testkit.Contains(t, p.Read(p.chainFile(1)), `"tool":"`+c.read+`"`)
		})
	}
}

// lockWith has another program hold the lock of a file in the state folder.
func (p *person) lockWith(name string) *os.Process {
	path := p.Write(filepath.Join(p.State(), name), "")
	holder := p.command(testkit.Program(p.T, "flock", "util-linux"), "--no-fork", path, "sleep", "600")
	testkit.Check(p.T, holder.Start())
	p.T.Cleanup(func() {
		_ = holder.Process.Kill()
		_ = holder.Wait()
	})
	testkit.Eventually(p.T, "the lock", func() bool { return p.holds(holder.Process.Pid, name) })
	return holder.Process
}

func TestASuspendedHolderOfTheApprovalsIsNamed(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	holder := p.lockWith("approvals/lock")
	p.suspend(holder)
	unfenced := p.connect("shell", testkit.WithoutSandbox(t)...)
	unfenced.Fails("run_command", object{"command": "touch a"}, fmt.Sprintf("(pid %d), which is suspended", holder.Pid))
}

func TestALiveHolderIsWaitedFor(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	holder := p.lockWith("audit/lock")
	time.AfterFunc(1500*time.Millisecond, func() { _ = holder.Kill() })
	p.connect("task").OK("create_task", object{"title": "patient"})
}

func TestACancelledWriteIsNotMadeLater(t *testing.T) {
	t.Parallel()
	task := &trial{person: newPerson(t), writer: writers["task"], bridge: "task"}
	b := task.connect("task")
	task.writes(b)
	// This is the byte that SQLite locks for a write.
	index, err := os.OpenFile(filepath.Join(task.State(), "tasks.db-shm"), os.O_RDWR, 0)
	testkit.Check(t, err)
	defer index.Close()
	testkit.Check(t, unix.FcntlFlock(index.Fd(), unix.F_SETLKW, &unix.Flock_t{Type: unix.F_WRLCK, Start: 120, Len: 1}))

	go b.Call(t.Context(), "create_task", object{"title": "abandoned"}) //nolint:errcheck // It is never answered.
	testkit.Eventually(t, "the call", func() bool { return strings.Count(task.Read(task.chainFile(1)), "\n") == 3 })
	b.OK("list_tasks", nil)
	testkit.Check(t, b.Close()) // That cancels the call.
	testkit.Contains(t, task.Read(task.chainFile(1)), `"outcome":"cancelled"`)
	testkit.Check(t, index.Close())
	testkit.Omits(t, task.runs("task", "export"), "abandoned")
}

// failSyncs makes fsync fail as on a bad disk, for the test's goroutine and the processes that it starts.
// The goroutine keeps its thread, which so ends with the test.
func failSyncs(t *testing.T) {
	t.Helper()
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FSYNC, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EIO)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	testkit.Check(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	_, _, failure := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
	testkit.Equal(t, failure, 0)
}

func TestAfterAFailedSyncChangesAreRefused(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.fillChainFiles(1)
	failSyncs(t)
	b := p.connect("shell")
	b.OK("list_jobs", nil)
	log := filepath.Join(p.State(), "logs", "shell-bridge.log")
	testkit.Eventually(t, "a line in the log", func() bool { return strings.Contains(p.Read(log), "input/output") })

	b.Fails("run_command", object{"command": "touch refused"}, "nothing was changed", "input/output error")
	p.Lacks("refused")
	b.OK("list_jobs", nil)
}
