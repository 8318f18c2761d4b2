package sandbox

import (
	"encoding/binary"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// verdictOf runs a filter on a system call, as the kernel would.
func verdictOf(t *testing.T, f filter, arch, call uint32, arguments ...uint64) uint32 {
	t.Helper()
	var data [64]byte
	binary.LittleEndian.PutUint32(data[0:], call)
	binary.LittleEndian.PutUint32(data[4:], arch)
	for i, argument := range arguments {
		binary.LittleEndian.PutUint64(data[16+8*i:], argument)
	}
	var value uint32
	for at := 0; at < len(f); at++ {
		switch op := f[at]; {
		case op.Code == opLoad:
			value = binary.LittleEndian.Uint32(data[op.K:])
		case op.Code == opAnd:
			value &= op.K
		case op.Code == opReturn:
			return op.K
		case op.Code == opIfEqual && value == op.K, op.Code == opIfGreater && value > op.K:
			at += int(op.Jt)
		case op.Code == opIfEqual, op.Code == opIfGreater:
			at += int(op.Jf)
		default:
			t.Fatalf("instruction %d has the unknown code %#x", at, op.Code)
		}
	}
	t.Fatalf("the filter ends with no verdict on call %d", call)
	return 0
}

func TestTheFiltersVerdicts(t *testing.T) {
	bubblewrap := &plan{Mechanism: Bubblewrap}
	online := &plan{Mechanism: Bubblewrap, Network: true}
	landlock := &plan{Mechanism: Landlock, Landlock: landlockTruncate, Listens: true}
	check := func(p *plan, want, call uint32, arguments ...uint64) {
		t.Helper()
		if got := verdictOf(t, newFilter(p), auditArch, call, arguments...); got != want {
			t.Errorf("%s gives call %d with %#x the verdict %#x, want %#x", p.Mechanism, call, arguments, got, want)
		}
	}
	refused, unknown, closed := fails(unix.EPERM), fails(unix.ENOSYS), fails(unix.EACCES)
	const x32Call, lowPointer, highPointer = 1 << 30, 0x1000, 1 << 40

	for _, p := range []*plan{bubblewrap, online, landlock} {
		testkit.Equal(t, verdictOf(t, newFilter(p), unix.AUDIT_ARCH_I386, 0), unix.SECCOMP_RET_KILL_PROCESS)
		check(p, allowed, unix.SYS_READ)
		check(p, allowed, unix.SYS_OPENAT, 0, 0, unix.O_RDONLY|unix.O_CLOEXEC)
		check(p, unknown, x32Call|unix.SYS_READ)
		check(p, unknown, unix.SYS_FCHMODAT2)
		check(p, unknown, unix.SYS_IO_URING_SETUP)
		check(p, unknown, unix.SYS_CLONE3)
		check(p, unknown, unix.SYS_KEYCTL)
		check(p, refused, unix.SYS_SETNS)
		check(p, allowed, unix.SYS_CLONE, unix.CLONE_VM|unix.CLONE_THREAD)
		check(p, refused, unix.SYS_CLONE, unix.CLONE_VM|unix.CLONE_NEWUSER)
		check(p, refused, unix.SYS_UNSHARE, unix.CLONE_NEWUSER)
		check(p, allowed, unix.SYS_IOCTL, 0, unix.TIOCGWINSZ)
		check(p, refused, unix.SYS_IOCTL, 0, unix.TIOCSTI)
		check(p, refused, unix.SYS_IOCTL, 0, 1<<32|unix.TIOCSTI) // The kernel ignores the high half.
		check(p, refused, unix.SYS_SETRLIMIT, markLimit)
		check(p, allowed, unix.SYS_PRLIMIT64, 0, markLimit, 0, lowPointer)
		check(p, refused, unix.SYS_PRLIMIT64, 0, markLimit, lowPointer)
		check(p, refused, unix.SYS_PRLIMIT64, 0, markLimit, highPointer)
		check(p, allowed, unix.SYS_PRLIMIT64, 0, unix.RLIMIT_NOFILE, lowPointer)
		check(p, closed, unix.SYS_SOCKET, unix.AF_VSOCK)
		check(p, closed, unix.SYS_SOCKET, unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_AUDIT)
		check(p, allowed, unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC)
		check(p, closed, unix.SYS_SOCKETPAIR, unix.AF_TIPC, unix.SOCK_STREAM)
	}

	check(bubblewrap, allowed, unix.SYS_SOCKET, unix.AF_INET)
	check(bubblewrap, allowed, unix.SYS_SOCKET, unix.AF_UNIX)
	check(bubblewrap, allowed, unix.SYS_KILL, 1)
	check(bubblewrap, allowed, unix.SYS_SHMGET)

	check(bubblewrap, allowed, unix.SYS_EXECVE)
	listening := &plan{Mechanism: Bubblewrap, Listens: true}
	for _, flag := range []uint64{unix.O_WRONLY, unix.O_RDWR, unix.O_CREAT, unix.O_TRUNC} {
		check(listening, intercepted, unix.SYS_OPENAT, 0, 0, flag)
	}
	check(listening, intercepted, unix.SYS_UNLINKAT)
	check(listening, intercepted, unix.SYS_FCHMOD)
	check(listening, intercepted, unix.SYS_UTIMENSAT, 0, highPointer)
	check(listening, allowed, unix.SYS_UTIMENSAT, 3, 0)
	check(listening, allowed, unix.SYS_KILL, 1)
	check(listening, unknown, unix.SYS_OPENAT2)
	check(listening, fails(unix.EOPNOTSUPP), unix.SYS_FSETXATTR)
	listening.JudgesReads = true
	check(listening, intercepted, unix.SYS_OPENAT, 0, 0, unix.O_RDONLY)
	check(listening, allowed, unix.SYS_OPENAT, 0, 0, unix.O_PATH)

	check(online, allowed, unix.SYS_SOCKET, unix.AF_INET6)
	check(online, closed, unix.SYS_SOCKET, unix.AF_UNIX)
	check(online, closed, unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_DGRAM)
	online.Landlock = landlockScopes
	check(online, allowed, unix.SYS_SOCKET, unix.AF_UNIX)

	check(landlock, closed, unix.SYS_SOCKET, unix.AF_INET)
	check(landlock, closed, unix.SYS_SOCKET, unix.AF_UNIX)
	check(landlock, intercepted, unix.SYS_FCHMODAT)
	check(landlock, intercepted, unix.SYS_TGKILL, 1, 1, uint64(unix.SIGTERM))
	check(landlock, allowed, unix.SYS_TGKILL, 1, 1, uint64(unix.SIGURG))
	check(landlock, fails(unix.EOPNOTSUPP), unix.SYS_SETXATTR)
	check(landlock, refused, unix.SYS_SHMGET)
	check(landlock, refused, unix.SYS_FCNTL, 0, unix.F_SETOWN)
	check(landlock, refused, unix.SYS_PRLIMIT64, 1, unix.RLIMIT_NOFILE, lowPointer)
	check(landlock, allowed, unix.SYS_SETPRIORITY, unix.PRIO_PROCESS, 0)
	check(landlock, refused, unix.SYS_SETPRIORITY, unix.PRIO_PROCESS, 1)
	check(landlock, refused, unix.SYS_SETPRIORITY, unix.PRIO_USER, 0)
	landlock.Landlock = landlockSockets
	check(landlock, allowed, unix.SYS_SOCKET, unix.AF_UNIX)
}
