package intercept

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// NewStandIn returns an empty file that has no name, opened for reading. A command can be given it in place of a file
// that it may not write yet.
func NewStandIn() (*os.File, error) {
	fd, err := unix.MemfdCreate("never-writable", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	first := os.NewFile(uintptr(fd), "a stand-in")
	defer first.Close()
	return Reopen(first, os.O_RDONLY)
}

// Reopen opens the same file anew, with other flags.
func Reopen(file *os.File, flags int) (*os.File, error) {
	return os.OpenFile(handlePath(int(file.Fd())), flags, 0)
}

// handlePath returns a path that leads to the very file behind a descriptor of this process.
func handlePath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
