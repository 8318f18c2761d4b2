package store

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

const indexVariable = "DRAWBRIDGE_TEST_INDEX"

// suspendWhileMovingMarks is the other process of the test below.
func suspendWhileMovingMarks(t *testing.T, index string) {
	t.Helper()
	fd, err := unix.Open(index, unix.O_RDWR, 0)
	testkit.Check(t, err)
	testkit.Check(t, unix.FcntlFlock(uintptr(fd), unix.F_SETLKW, &unix.Flock_t{Type: unix.F_WRLCK, Start: 124, Len: 4}))
	runtime.LockOSThread() // A signal to another thread could come after this one has ended the process.
	testkit.Check(t, unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGSTOP))
}

func TestAProcessThatIsSuspendedWhileItMovesAMarkIsNamed(t *testing.T) {
	if index := os.Getenv(indexVariable); index != "" {
		suspendWhileMovingMarks(t, index)
		return
	}
	path := filepath.Join(t.TempDir(), "a.db")
	db := Open(path, "CREATE TABLE notes (text)")
	defer db.Close()
	nothing := func(*Tx) error { return nil }
	testkit.Check(t, db.Write(t.Context(), nothing))

	other := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	other.Env = append(os.Environ(), indexVariable+"="+path+indexSuffix)
	testkit.Check(t, other.Start())
	testkit.Check(t, unix.Waitid(unix.P_PID, other.Process.Pid, &unix.Siginfo{}, unix.WSTOPPED, nil))
	testkit.Fails(t, db.Read(t.Context(), nothing), fmt.Sprintf("(pid %d), which is suspended", other.Process.Pid))

	testkit.Check(t, other.Process.Signal(unix.SIGCONT))
	testkit.Check(t, other.Wait())
	testkit.Check(t, db.Read(t.Context(), nothing))
}
