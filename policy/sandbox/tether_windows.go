package sandbox

import (
	"os"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// StartOwned starts a command which, with all that it starts, is ended if this process ends first, in any way.
// The caller calls release once they have ended.
func StartOwned(cmd *exec.Cmd) (release func(), err error) { return startInJob(cmd, 0) }

// StartOwnedAlone is like StartOwned, but spares what the command starts.
func StartOwnedAlone(cmd *exec.Cmd) (release func(), err error) {
	return startInJob(cmd, windows.JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK)
}

// startInJob starts a command, and puts it in a job object with these further limit flags.
func startInJob(cmd *exec.Cmd, flags uint32) (release func(), err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return putInJob(cmd.Process, flags), nil
}

// putInJob makes a job object, whose processes Windows kills when its one handle closes.
// It does nothing for a process that has already ended.
func putInJob(p *os.Process, flags uint32) (release func()) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return func() {}
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | flags
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		_ = p.WithHandle(func(process uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(process)) })
	}
	return func() { _ = windows.CloseHandle(job) }
}
