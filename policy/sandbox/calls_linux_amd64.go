package sandbox

import "golang.org/x/sys/unix"

// auditArch is the one architecture whose system calls the seccomp filter lets through.
const auditArch = unix.AUDIT_ARCH_X86_64

// oldTimeCalls are those that newer architectures lack, since utimensat has replaced them.
var oldTimeCalls = []uint32{unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT}
