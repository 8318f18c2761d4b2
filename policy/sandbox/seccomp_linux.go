package sandbox

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/policy/intercept"
)

// The instructions of classic BPF that a filter uses.
const (
	opLoad      = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
	opAnd       = unix.BPF_ALU | unix.BPF_AND | unix.BPF_K
	opIfEqual   = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	opIfGreater = unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K
	opReturn    = unix.BPF_RET | unix.BPF_K
)

// The offsets of the fields in the kernel's struct seccomp_data.
const numberAt, archAt, argumentsAt = 0, 4, 16

// The verdicts that let a call go ahead, and that hand it to the listener.
const (
	allowed     = unix.SECCOMP_RET_ALLOW
	intercepted = unix.SECCOMP_RET_USER_NOTIF
)

// fails returns the verdict that makes a call fail with an error.
func fails(with unix.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(with) }

// A condition compares the masked bits of one 32-bit half of a system call's argument with a value.
type condition struct {
	half        int // twice the argument's position for its low half, and one more for its high half
	mask, value uint32
	negated     bool
}

// is returns the condition that the low half of an argument has a value.
func is(argument int, value uint32) condition {
	return condition{half: 2 * argument, mask: math.MaxUint32, value: value}
}

// isNot returns the condition that the low half of an argument does not have a value.
func isNot(argument int, value uint32) condition {
	return condition{half: 2 * argument, mask: math.MaxUint32, value: value, negated: true}
}

// hasFlag returns the condition that a flag is set in an argument.
func hasFlag(argument int, flag uint32) condition {
	return condition{half: 2 * argument, mask: flag, value: flag}
}

// A filter is a seccomp program. The first rule that matches decides, and what none matches is allowed.
type filter []unix.SockFilter

// newFilter returns the filter for the commands under a plan.
func newFilter(p *plan) filter {
	// Calls newer than this have not been looked at. They seem absent, so programs use the older ones.
	const newestKnown = unix.SYS_FCHMODAT2 - 1
	f := filter{
		{Code: opLoad, K: archAt},
		{Code: opIfEqual, K: auditArch, Jt: 1},
		{Code: opReturn, K: unix.SECCOMP_RET_KILL_PROCESS},
		{Code: opLoad, K: numberAt},
		{Code: opIfGreater, K: newestKnown, Jf: 1},
		{Code: opReturn, K: fails(unix.ENOSYS)},
	}
	// io_uring and clone3 keep their arguments where a filter cannot see them.
	f.ruleForEach(fails(unix.ENOSYS), unix.SYS_IO_URING_SETUP, unix.SYS_CLONE3)
	// The keyring holds the person's secrets.
	f.ruleForEach(fails(unix.ENOSYS), unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY)
	f.ruleForEach(fails(unix.EPERM), unix.SYS_BPF, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG, unix.SYS_SETNS)
	f.rule(fails(unix.EPERM), unix.SYS_UNSHARE, hasFlag(0, unix.CLONE_NEWUSER))
	f.rule(fails(unix.EPERM), unix.SYS_CLONE, hasFlag(0, unix.CLONE_NEWUSER))
	f.rule(fails(unix.EPERM), unix.SYS_IOCTL, is(1, unix.TIOCSTI))
	f.rule(fails(unix.EPERM), unix.SYS_SETRLIMIT, is(0, markLimit))
	f.refuseNewLimit(is(1, markLimit))
	if p.Listens {
		f.addListenerRules(p)
	}
	f.addSocketRules(p)
	if p.Mechanism == Landlock {
		f.addLandlockRules()
	}
	return append(f, unix.SockFilter{Code: opReturn, K: allowed})
}

// rule adds the instructions that give a verdict on a call whose arguments meet all of the conditions.
func (f *filter) rule(verdict, call uint32, conditions ...condition) {
	// pastVerdict returns the length of the jump to the next rule, over this many conditions and the verdict.
	pastVerdict := func(remaining int) uint8 {
		const perCondition = 3
		return uint8(perCondition*remaining + 1)
	}
	*f = append(*f,
		unix.SockFilter{Code: opLoad, K: numberAt},
		unix.SockFilter{Code: opIfEqual, K: call, Jf: pastVerdict(len(conditions))},
	)
	for i, c := range conditions {
		jump := unix.SockFilter{Code: opIfEqual, K: c.value}
		if c.negated {
			jump.Jt = pastVerdict(len(conditions) - i - 1)
		} else {
			jump.Jf = pastVerdict(len(conditions) - i - 1)
		}
		*f = append(*f,
			unix.SockFilter{Code: opLoad, K: uint32(argumentsAt + 4*c.half)},
			unix.SockFilter{Code: opAnd, K: c.mask},
			jump,
		)
	}
	*f = append(*f, unix.SockFilter{Code: opReturn, K: verdict})
}

// ruleForEach gives the same verdict on each of the calls, whatever their arguments.
func (f *filter) ruleForEach(verdict uint32, calls ...uint32) {
	for _, call := range calls {
		f.rule(verdict, call)
	}
}

// refuseNewLimit refuses a prlimit64 that meets a condition and sets a limit. Its third argument is then a pointer
// with a half that is not zero.
func (f *filter) refuseNewLimit(c condition) {
	highHalfIsSet := condition{half: 2*2 + 1, mask: math.MaxUint32, negated: true}
	f.rule(fails(unix.EPERM), unix.SYS_PRLIMIT64, c, isNot(2, 0))
	f.rule(fails(unix.EPERM), unix.SYS_PRLIMIT64, c, highHalfIsSet)
}

// addSocketRules allows only the kinds of socket with which a command can reach nothing that the plan forbids.
func (f *filter) addSocketRules(p *plan) {
	const typeBits = 0xf
	ownNetwork := p.hasOwnNetwork()
	if p.ConnectsForCommands { // Landlock knows only TCP itself, and not such as MPTCP or SCTP.
		isStream := condition{half: 2, mask: typeBits, value: unix.SOCK_STREAM}
		isDatagram := condition{half: 2, mask: typeBits, value: unix.SOCK_DGRAM}
		for _, family := range []uint32{unix.AF_INET, unix.AF_INET6} {
			f.rule(allowed, unix.SYS_SOCKET, is(0, family), isStream, is(2, 0))
			f.rule(allowed, unix.SYS_SOCKET, is(0, family), isStream, is(2, unix.IPPROTO_TCP))
			f.rule(intercepted, unix.SYS_SOCKET, is(0, family), isDatagram)
		}
		f.rule(allowed, unix.SYS_SOCKET, is(0, unix.AF_NETLINK), is(2, unix.NETLINK_ROUTE))
		// With this flag, sending connects.
		f.rule(fails(unix.EOPNOTSUPP), unix.SYS_SENDTO, hasFlag(3, unix.MSG_FASTOPEN))
		f.rule(fails(unix.EOPNOTSUPP), unix.SYS_SENDMSG, hasFlag(2, unix.MSG_FASTOPEN))
		f.rule(fails(unix.EOPNOTSUPP), unix.SYS_SENDMMSG, hasFlag(3, unix.MSG_FASTOPEN))
	}
	if ownNetwork || p.Network {
		f.rule(allowed, unix.SYS_SOCKET, is(0, unix.AF_INET))
		f.rule(allowed, unix.SYS_SOCKET, is(0, unix.AF_INET6))
		f.rule(allowed, unix.SYS_SOCKET, is(0, unix.AF_NETLINK), is(2, unix.NETLINK_ROUTE))
	}
	if ownNetwork || p.Landlock >= landlockSockets || (p.Mechanism == Bubblewrap && p.Landlock >= landlockScopes) {
		f.rule(allowed, unix.SYS_SOCKET, is(0, unix.AF_UNIX))
	} else {
		// A pair of any other type can send to any path.
		notStream := condition{half: 2, mask: typeBits, value: unix.SOCK_STREAM, negated: true}
		notSequenced := condition{half: 2, mask: typeBits, value: unix.SOCK_SEQPACKET, negated: true}
		f.rule(fails(unix.EACCES), unix.SYS_SOCKETPAIR, notStream, notSequenced)
	}
	f.rule(fails(unix.EACCES), unix.SYS_SOCKETPAIR, isNot(0, unix.AF_UNIX))
	f.rule(fails(unix.EACCES), unix.SYS_SOCKET)
}

// addListenerRules hands the listener each call that changes a file, and refuses those that it does not understand.
func (f *filter) addListenerRules(p *plan) {
	for _, call := range intercept.CallsIn(intercept.Opens) {
		if p.JudgesReads {
			f.rule(allowed, call.Number, hasFlag(call.Flags, unix.O_PATH))
			f.rule(intercepted, call.Number)
		} else {
			f.rule(intercepted, call.Number, condition{half: 2 * call.Flags, mask: intercept.WriteFlags, negated: true})
		}
	}
	groups := []intercept.Group{intercept.Names, intercept.Modes, intercept.ByPath, intercept.Starts}
	if p.Mechanism == Landlock {
		// Go programs send themselves SIGURG all the time, and others ignore it.
		f.rule(allowed, unix.SYS_TGKILL, is(2, uint32(unix.SIGURG)))
		groups = append(groups, intercept.ByHandle, intercept.Signals)
	} else {
		// Under bubblewrap, read-only mounts keep the times and the owner of all that is outside.
		highHalfIsZero := condition{half: 2*1 + 1, mask: math.MaxUint32}
		f.rule(allowed, unix.SYS_UTIMENSAT, is(1, 0), highHalfIsZero)
	}
	if p.HasProxy && !p.Network {
		groups = append(groups, intercept.Ports)
	}
	if p.ConnectsForCommands {
		groups = append(groups, intercept.Listens)
	}
	for _, group := range groups {
		for _, call := range intercept.CallsIn(group) {
			f.rule(intercepted, call.Number)
		}
	}
	if p.Network {
		f.rule(intercepted, unix.SYS_SOCKET, is(0, unix.AF_INET))
		f.rule(intercepted, unix.SYS_SOCKET, is(0, unix.AF_INET6))
	}
	// openat2 keeps its flags where a filter cannot see them.
	f.ruleForEach(fails(unix.ENOSYS), append([]uint32{unix.SYS_OPENAT2}, oldTimeCalls...)...)
	// An access list changes a file's mode too.
	f.ruleForEach(fails(unix.EOPNOTSUPP),
		unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR,
	)
	const setFileAttributes = 0x401c5820 // FS_IOC_FSSETXATTR
	for _, ioctl := range []uint32{unix.FS_IOC_SETFLAGS, unix.FS_IOC_ENABLE_VERITY, setFileAttributes} {
		f.rule(fails(unix.EPERM), unix.SYS_IOCTL, is(1, ioctl))
	}
	// The listener could not read the paths of a process that closes its memory, so that only seems to work.
	f.rule(fails(0), unix.SYS_PRCTL, is(0, unix.PR_SET_DUMPABLE))
}

// addLandlockRules covers what Landlock does not: other processes and shared memory.
func (f *filter) addLandlockRules() {
	f.rule(fails(unix.ENOSYS), unix.SYS_PIDFD_SEND_SIGNAL)
	f.ruleForEach(fails(unix.EPERM),
		unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL,
		unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
		unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
		unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
	)
	const setOwner, setGroup = 0x8901, 0x8902 // FIOSETOWN, SIOCSPGRP
	f.rule(fails(unix.EPERM), unix.SYS_IOCTL, is(1, setOwner))
	f.rule(fails(unix.EPERM), unix.SYS_IOCTL, is(1, setGroup))
	f.rule(fails(unix.EPERM), unix.SYS_FCNTL, is(1, unix.F_SETOWN))
	f.rule(fails(unix.EPERM), unix.SYS_FCNTL, is(1, unix.F_SETOWN_EX))
	// A process may change only its own limits and priority.
	f.refuseNewLimit(isNot(0, 0))
	f.rule(fails(unix.EPERM), unix.SYS_SETPRIORITY, isNot(0, unix.PRIO_PROCESS))
	f.rule(fails(unix.EPERM), unix.SYS_SETPRIORITY, isNot(1, 0))
}

// filterThread puts the plan's filter on the calling thread. If the plan listens, it returns the descriptor on
// which the intercepted calls arrive.
func filterThread(p *plan) (listener int, err error) {
	// Without this flag, older kernels slow a filtered process to guard it against its own code.
	flags := unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	if p.Listens {
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	f := newFilter(p)
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	fd, _, failure := unix.Syscall(unix.SYS_SECCOMP,
		unix.SECCOMP_SET_MODE_FILTER, uintptr(flags), uintptr(unsafe.Pointer(&program)))
	if failure == unix.EBUSY {
		return 0, errors.New(listenerTaken)
	}
	if failure != 0 {
		return 0, fmt.Errorf("the seccomp filter could not be put in force: %w", failure)
	}
	return int(fd), nil
}
