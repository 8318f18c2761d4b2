package interpret

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// hasNoReader reports whether the other end of a pipe has been closed.
func hasNoReader(pipe *os.File) bool {
	var state uint32
	err := windows.GetNamedPipeHandleState(windows.Handle(pipe.Fd()), &state, nil, nil, nil, nil, 0)
	return errors.Is(err, windows.ERROR_BROKEN_PIPE)
}
