//go:build unix

package interpret

import (
	"os"

	"golang.org/x/sys/unix"
)

// hasNoReader reports whether the other end of a pipe has been closed.
func hasNoReader(pipe *os.File) bool {
	waiting := []unix.PollFd{{Events: unix.POLLOUT}}
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			waiting[0].Fd = int32(fd)
			_, _ = unix.Poll(waiting, 0)
		})
	}
	return waiting[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}
