package sandbox

import "golang.org/x/sys/unix"

// auditArch is the one architecture whose system calls the seccomp filter lets through.
const auditArch = unix.AUDIT_ARCH_AARCH64

// This architecture has only the newer calls for a file's metadata.
var (
	oldMetadataCalls map[uint32]metadataCall
	oldTimeCalls     []uint32
)
