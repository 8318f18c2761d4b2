package statefile

import "golang.org/x/sys/unix"

func describeProcess(pid int) Holder {
	const stopped = 4 // SSTOP in sys/proc.h
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Holder{}
	}
	return Holder{PID: pid, Program: unix.ByteSliceToString(info.Proc.P_comm[:]), Suspended: info.Proc.P_stat == stopped}
}
