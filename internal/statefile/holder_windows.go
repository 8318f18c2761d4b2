package statefile

import (
	"path/filepath"

	"golang.org/x/sys/windows"
)

// describeProcess returns the name of a process, or the zero Holder. It never reports a suspended process, since
// Windows has no job control.
func describeProcess(pid int) Holder {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return Holder{}
	}
	defer windows.CloseHandle(process) //nolint:errcheck // The handle was only read.
	name := make([]uint16, windows.MAX_LONG_PATH)
	length := uint32(len(name))
	if windows.QueryFullProcessImageName(process, 0, &name[0], &length) != nil {
		return Holder{}
	}
	return Holder{PID: pid, Program: filepath.Base(windows.UTF16ToString(name[:length]))}
}
