package testkit

import (
	"log"
	"os"
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

const withoutSandboxVerb, underListenerVerb = "--without-sandbox", "--under-listener"

// WithoutSandbox returns the start of a command line that runs a program as on a
// kernel with no seccomp, where no mechanism works. TestMain must call ServeWithoutSandbox.
func WithoutSandbox(t testing.TB) []string {
	t.Helper()
	self, err := os.Executable()
	Check(t, err)
	return []string{self, withoutSandboxVerb}
}

// UnderListener is like WithoutSandbox, for a program below another that listens to system calls, as all are under WSL
// with mirrored networking.
func UnderListener(t testing.TB) []string {
	t.Helper()
	return []string{WithoutSandbox(t)[0], underListenerVerb}
}

// ServeWithoutSandbox does not return if this process was started by such a command line.
func ServeWithoutSandbox() {
	if len(os.Args) < 3 || (os.Args[1] != withoutSandboxVerb && os.Args[1] != underListenerVerb) {
		return
	}
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SECCOMP, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	var flags uintptr
	if os.Args[1] == underListenerVerb {
		filter, flags = filter[len(filter)-1:], unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	runtime.LockOSThread()
	_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // or the next call fails
	listener, _, failure := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		uintptr(unsafe.Pointer(&program)))
	if failure != 0 {
		log.Fatal(failure)
	}
	if flags != 0 {
		_, _ = unix.FcntlInt(listener, unix.F_SETFD, 0) // The listener counts for as long as it is open.
	}
	log.Fatal(syscall.Exec(os.Args[2], os.Args[2:], os.Environ()))
}
