package sandbox

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A test looks at one 32-bit half of a system call's argument.
type test struct {
	half        int
	mask, value uint32
	negated     bool
}

func is(argument int, value uint32) test {
	return test{half: 2 * argument, mask: ^uint32(0), value: value}
}
func isNot(argument int, value uint32) test  { return test{2 * argument, ^uint32(0), value, true} }
func hasFlag(argument int, flag uint32) test { return test{2 * argument, flag, flag, false} }

// A filter is a seccomp program. The first rule that matches decides, and what none matches is allowed.
type filter []unix.SockFilter

const (
	load     = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
	ifEqual  = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	decide   = unix.BPF_RET | unix.BPF_K
	allowed  = unix.SECCOMP_RET_ALLOW
	brokered = unix.SECCOMP_RET_USER_NOTIF

	// Offsets in struct seccomp_data.
	numberAt, archAt, argumentsAt = 0, 4, 16
)

func fails(with unix.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(with) }

func (f *filter) rule(verdict, call uint32, tests ...test) {
	const perTest = 3
	*f = append(
		*f,
		unix.SockFilter{Code: load, K: numberAt},
		unix.SockFilter{Code: ifEqual, K: call, Jf: uint8(perTest*len(tests) + 1)},
	)
	for i, t := range tests {
		jump := unix.SockFilter{Code: ifEqual, K: t.value, Jf: uint8(perTest*(len(tests)-i-1) + 1)}
		if t.negated {
			jump.Jt, jump.Jf = jump.Jf, 0
		}
		*f = append(
			*f,
			unix.SockFilter{Code: load, K: uint32(argumentsAt + 4*t.half)},
			unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: t.mask},
			jump,
		)
	}
	*f = append(*f, unix.SockFilter{Code: decide, K: verdict})
}

func (f *filter) all(verdict uint32, calls ...uint32) {
	for _, call := range calls {
		f.rule(verdict, call)
	}
}

// settingLimit matches a prlimit64 whose third argument is not nil.
func (f *filter) settingLimit(t test) {
	f.rule(fails(unix.EPERM), unix.SYS_PRLIMIT64, t, isNot(2, 0))
	f.rule(fails(unix.EPERM), unix.SYS_PRLIMIT64, t, test{half: 5, mask: ^uint32(0), negated: true})
}

func newFilter(p *plan) filter {
	// Calls newer than this have not been looked at. They seem absent, so programs use the older ones.
	const newestKnown = unix.SYS_FCHMODAT2 - 1
	f := filter{
		{Code: load, K: archAt},
		{Code: ifEqual, K: auditArch, Jt: 1},
		{Code: decide, K: unix.SECCOMP_RET_KILL_PROCESS},
		{
			Code: load,
			K:    numberAt,
		},
		{Code: unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K, K: newestKnown, Jf: 1},
		{Code: decide, K: fails(unix.ENOSYS)},
	}
	// io_uring and clone3 keep their arguments where a filter cannot see them. The keyring holds the person's secrets.
	f.all(
		fails(unix.ENOSYS),
		unix.SYS_IO_URING_SETUP,
		unix.SYS_CLONE3,
		unix.SYS_KEYCTL,
		unix.SYS_ADD_KEY,
		unix.SYS_REQUEST_KEY,
	)
	f.all(fails(unix.EPERM), unix.SYS_BPF, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG, unix.SYS_SETNS)
	f.rule(fails(unix.EPERM), unix.SYS_UNSHARE, hasFlag(0, unix.CLONE_NEWUSER))
	f.rule(fails(unix.EPERM), unix.SYS_CLONE, hasFlag(0, unix.CLONE_NEWUSER))
	f.rule(fails(unix.EPERM), unix.SYS_IOCTL, is(1, unix.TIOCSTI))
	f.rule(fails(unix.EPERM), unix.SYS_SETRLIMIT, is(0, markLimit))
	f.settingLimit(is(1, markLimit))
	f.sockets(p)
	if p.Mechanism == Landlock {
		f.whatLandlockMisses()
	}
	return append(f, unix.SockFilter{Code: decide, K: allowed})
}

func (f *filter) sockets(p *plan) {
	ownNetwork := p.Mechanism == Bubblewrap && !p.Network
	if ownNetwork || p.Network {
		f.rule(allowed, unix.SYS_SOCKET, is(0, unix.AF_INET))
		f.rule(allowed, unix.SYS_SOCKET, is(0, unix.AF_INET6))
		f.rule(allowed, unix.SYS_SOCKET, is(0, unix.AF_NETLINK), is(2, unix.NETLINK_ROUTE))
	}
	if ownNetwork || p.Landlock >= landlockSockets || (p.Mechanism == Bubblewrap && p.Landlock >= landlockScopes) {
		f.rule(allowed, unix.SYS_SOCKET, is(0, unix.AF_UNIX))
	} else {
		// A pair of any other type can send to any path.
		const typeBits = 0xf
		f.rule(
			fails(unix.EACCES),
			unix.SYS_SOCKETPAIR,
			test{2, typeBits, unix.SOCK_STREAM, true},
			test{2, typeBits, unix.SOCK_SEQPACKET, true},
		)
	}
	f.rule(fails(unix.EACCES), unix.SYS_SOCKETPAIR, isNot(0, unix.AF_UNIX))
	f.rule(fails(unix.EACCES), unix.SYS_SOCKET)
}

// whatLandlockMisses covers files' metadata, other processes and shared memory.
func (f *filter) whatLandlockMisses() {
	const setFileAttributes, setOwner, setGroup = 0x401c5820, 0x8901, 0x8902 // FS_IOC_FSSETXATTR, FIOSETOWN, SIOCSPGRP
	// Go programs send themselves SIGURG all the time, and others ignore it.
	f.rule(allowed, unix.SYS_TGKILL, is(2, uint32(unix.SIGURG)))
	for call := range metadataCalls {
		f.rule(brokered, call)
	}
	f.all(brokered, signalCalls...)
	f.all(fails(unix.ENOSYS), append(oldTimeCalls, unix.SYS_PIDFD_SEND_SIGNAL)...)
	f.all(
		fails(unix.EOPNOTSUPP),
		unix.SYS_SETXATTR,
		unix.SYS_LSETXATTR,
		unix.SYS_FSETXATTR,
		unix.SYS_REMOVEXATTR,
		unix.SYS_LREMOVEXATTR,
		unix.SYS_FREMOVEXATTR,
	)
	f.all(
		fails(unix.EPERM),
		unix.SYS_SHMGET,
		unix.SYS_SHMAT,
		unix.SYS_SHMCTL,
		unix.SYS_SEMGET,
		unix.SYS_SEMOP,
		unix.SYS_SEMTIMEDOP,
		unix.SYS_SEMCTL,
		unix.SYS_MSGGET,
		unix.SYS_MSGSND,
		unix.SYS_MSGRCV,
		unix.SYS_MSGCTL,
		unix.SYS_MQ_OPEN,
		unix.SYS_MQ_UNLINK,
	)
	for _, request := range []uint32{unix.FS_IOC_SETFLAGS, unix.FS_IOC_ENABLE_VERITY, setFileAttributes, setOwner, setGroup} {
		f.rule(fails(unix.EPERM), unix.SYS_IOCTL, is(1, request))
	}
	f.rule(fails(unix.EPERM), unix.SYS_FCNTL, is(1, unix.F_SETOWN))
	f.rule(fails(unix.EPERM), unix.SYS_FCNTL, is(1, unix.F_SETOWN_EX))
	f.settingLimit(isNot(0, 0))
	f.rule(fails(unix.EPERM), unix.SYS_SETPRIORITY, isNot(0, unix.PRIO_PROCESS))
	f.rule(fails(unix.EPERM), unix.SYS_SETPRIORITY, isNot(1, 0))
}

// filterThread gives the descriptor on which brokered calls arrive, under Landlock.
func filterThread(p *plan) (listener int, err error) {
	// Without the first flag, older kernels slow a filtered process to guard it against its own code.
	f, flags := newFilter(p), unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	if p.Mechanism == Landlock {
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	fd, _, failure := unix.Syscall(
		unix.SYS_SECCOMP,
		unix.SECCOMP_SET_MODE_FILTER,
		uintptr(flags),
		uintptr(unsafe.Pointer(&program)),
	)
	if failure != 0 {
		return 0, fmt.Errorf("the seccomp filter could not be put in force: %w", failure)
	}
	return int(fd), nil
}
