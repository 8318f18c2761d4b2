//go:build unix

package rpc

import (
	"os"
	"syscall"
	"time"
)

// nonBlockingWriter returns a function that writes as much as the pipe takes at once, and returns how much that was.
func nonBlockingWriter(pipe *os.File) func(data []byte) int {
	raw, err := pipe.SyscallConn()
	// A file takes a deadline only if its descriptor does not block.
	if err != nil || pipe.SetWriteDeadline(time.Time{}) != nil {
		return writeNothing
	}
	return func(data []byte) (written int) {
		// A failure shows again when the rest is written.
		_ = raw.Write(func(descriptor uintptr) bool {
			written, _ = syscall.Write(int(descriptor), data)
			return true
		})
		return max(written, 0)
	}
}
