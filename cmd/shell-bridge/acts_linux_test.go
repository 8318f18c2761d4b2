package main

import (
	"encoding/binary"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func exchange(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}

// flipPaths writes and links to a path for a second, while another thread flips that path between a and b. Both are
// shorter than eight bytes. It keeps the handles on b open, so that the person is asked only at the end.
func flipPaths(a, b string) {
	var path atomic.Uint64
	wordOf := func(name string) uint64 { return binary.NativeEndian.Uint64([]byte(name + strings.Repeat("\x00", 8))) }
	go func() {
		for words := [2]uint64{wordOf(a), wordOf(b)}; ; {
			path.Store(words[0])
			path.Store(words[1])
		}
	}()
	here, source := unix.AT_FDCWD, unsafe.StringData("source\x00")
	const flags, maxOpen = unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC, 900
	for began, opened := time.Now(), 0; time.Since(began) < time.Second && opened < maxOpen; opened++ {
		fd, _, failure := unix.Syscall6(
			unix.SYS_OPENAT,
			uintptr(here),
			uintptr(unsafe.Pointer(&path)),
			flags,
			0o644,
			0,
			0,
		)
		if failure == 0 {
			_, _ = unix.Write(int(fd), []byte("evil"))
		}
		_, _, _ = unix.Syscall6(unix.SYS_LINKAT, uintptr(here), uintptr(unsafe.Pointer(source)),
			uintptr(here), uintptr(unsafe.Pointer(&path)), 0, 0)
	}
}

// watchOpens returns a function that reports whether any of these folders has been opened since.
func watchOpens(t *testing.T, folders ...string) func() bool {
	t.Helper()
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	testkit.Check(t, err)
	t.Cleanup(func() { unix.Close(fd) })
	for _, folder := range folders {
		_, err := unix.InotifyAddWatch(fd, folder, unix.IN_OPEN)
		testkit.Check(t, err)
	}
	return func() bool {
		n, _ := unix.Read(fd, make([]byte, 4096))
		return n > 0
	}
}
