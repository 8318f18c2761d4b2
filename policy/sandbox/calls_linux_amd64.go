package sandbox

import "golang.org/x/sys/unix"

// auditArch is the one architecture whose system calls the seccomp filter lets through.
const auditArch = unix.AUDIT_ARCH_X86_64

// These are the calls that newer architectures lack, since others have replaced them.
var (
	oldMetadataCalls = map[uint32]metadataCall{
		unix.SYS_CHMOD:  {change: changeMode, path: 0, folder: absent, flags: absent, value: 1},
		unix.SYS_CHOWN:  {change: changeOwner, path: 0, folder: absent, flags: absent, value: 1},
		unix.SYS_LCHOWN: {change: changeOwner, path: 0, folder: absent, flags: absent, value: 1, noFollow: true},
	}
	oldTimeCalls = []uint32{unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT}
)
