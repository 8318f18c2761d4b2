package sandbox

import "golang.org/x/sys/unix"

// auditArch is the one architecture whose system calls the seccomp filter lets through.
const auditArch = unix.AUDIT_ARCH_AARCH64

// oldTimeCalls is empty, since this architecture has only utimensat.
var oldTimeCalls []uint32
