package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// Later processors have only the calls that replaced these.
var (
	oldMetadataCalls = map[uint32]metadataCall{
		unix.SYS_CHMOD:  {change: changeMode, path: 0, folder: absent, flags: absent, value: 1},
		unix.SYS_CHOWN:  {change: changeOwner, path: 0, folder: absent, flags: absent, value: 1},
		unix.SYS_LCHOWN: {change: changeOwner, path: 0, folder: absent, flags: absent, value: 1, itself: true},
	}
	oldTimeCalls = []uint32{unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT}
)
