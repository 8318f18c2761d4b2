package statefile

import "golang.org/x/sys/unix"

// describeProcess returns the name and state of a process, or the zero Holder if it has ended.
func describeProcess(pid int) Holder {
	const stopped = 4 // SSTOP in sys/proc.h
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Holder{}
	}
	program := unix.ByteSliceToString(info.Proc.P_comm[:])
	return Holder{PID: pid, Program: program, Suspended: info.Proc.P_stat == stopped}
}
