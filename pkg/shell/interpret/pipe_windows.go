package interpret

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

func hasNoReader(pipe *os.File) bool {
	var state uint32
	return errors.Is(
		windows.GetNamedPipeHandleState(windows.Handle(pipe.Fd()), &state, nil, nil, nil, nil, 0),
		windows.ERROR_BROKEN_PIPE,
	)
}
