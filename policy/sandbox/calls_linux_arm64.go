package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

var (
	oldMetadataCalls map[uint32]metadataCall
	oldTimeCalls     []uint32
)
