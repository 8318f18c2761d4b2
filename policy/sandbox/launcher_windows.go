package sandbox

import (
	"errors"
	"fmt"
	"sync"
	"time"
	"unsafe"

	"github.com/shirou/gopsutil/v4/mem"
	"golang.org/x/sys/windows"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// available is empty, since Windows has no mechanism.
var available []string

// Serve only plays a part in a trial on Windows, where there is no worker.
func Serve() { serveTrial() }

// environmentOf is never called on Windows, which has no mechanism to try.
func environmentOf(string) []byte { return nil }

// SystemVersion names the system and its build.
func SystemVersion() string {
	v := windows.RtlGetVersion()
	return fmt.Sprintf("Windows %d.%d.%d", v.MajorVersion, v.MinorVersion, v.BuildNumber)
}

// askLoginShell returns nothing on Windows, where a program gets the person's whole PATH anyway.
func askLoginShell(*policy.Policy) map[string]string { return nil }

// diskRoom is not asked for on Windows, where commands use the system's temporary folder.
func diskRoom(string) (free, total int64) { return 0, 0 }

func physicalMemory() int64 {
	memory, err := mem.VirtualMemory()
	if err != nil {
		return 0
	}
	return int64(memory.Total)
}

// A launcher puts each command in a job object. Windows kills the job's processes when its last handle closes, as when
// the bridge is killed.
type launcher struct {
	maxMemory int64

	mu   sync.Mutex
	jobs map[*Process]windows.Handle
}

// open prepares the launcher. It fails for a plan that asks for a fence.
func (l *launcher) open(_ *policy.Policy, first *plan, _ string) error {
	if first.Mechanism != Off && first.Mechanism != None {
		return errors.New("it is not for Windows")
	}
	l.maxMemory, l.jobs = first.MaxMemory, map[*Process]windows.Handle{}
	return nil
}

func (l *launcher) update(*plan) {}

// close kills every command.
func (l *launcher) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, job := range l.jobs {
		_ = windows.TerminateJobObject(job, killedCode)
	}
}

const killedCode = 137 // as a shell shows SIGKILL

// start runs a command in a job object of its own, and gives p its streams.
func (l *launcher) start(command Command, p *Process) error {
	job, err := l.newJob()
	if err != nil {
		return err
	}
	s, err := openStreams(command)
	var process windows.Handle
	if err == nil {
		process, err = s.createProcess(command, job)
	}
	s.closeTheirs()
	if err != nil {
		s.closeConsole()
		s.output.Close()
		s.input.Close()
		s.errors.Close()
		_ = windows.CloseHandle(job)
		return fmt.Errorf("%s could not be started in %s: %w", command.Argv[0], command.Dir, err)
	}
	if command.SplitErrors {
		p.Errors = s.errors
	}
	p.Output = s.output
	if command.Input || command.TTY {
		p.Input = s.input
	} else {
		s.input.Close()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.jobs[p] = job
	p.signal = func(bool) { // A program with no window cannot be asked to end, so it is always killed.
		l.mu.Lock()
		defer l.mu.Unlock()
		if _, running := l.jobs[p]; running {
			_ = windows.TerminateJobObject(job, killedCode)
		}
	}
	go l.await(p, process, job, s)
	return nil
}

// newJob returns a job object with the limits on processes and memory.
func (l *launcher) newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	limits := windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION{JobMemoryLimit: uintptr(l.maxMemory)}
	limits.BasicLimitInformation.ActiveProcessLimit = maxProcesses
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
		windows.JOB_OBJECT_LIMIT_ACTIVE_PROCESS
	if l.maxMemory > 0 {
		limits.BasicLimitInformation.LimitFlags |= windows.JOB_OBJECT_LIMIT_JOB_MEMORY
	}
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		_ = windows.CloseHandle(job)
	}
	return job, err
}

// await tells p when its command has exited, and again when all of the job's processes are gone.
func (l *launcher) await(p *Process, process, job windows.Handle, s *streams) {
	var code uint32
	_, _ = windows.WaitForSingleObject(process, windows.INFINITE)
	_ = errors.Join(windows.GetExitCodeProcess(process, &code), windows.CloseHandle(process))
	// The console's own host is in the job too, and leaves a moment after the command.
	for wait := time.Millisecond; isActive(job) && wait < 100*time.Millisecond; wait *= 2 {
		time.Sleep(wait)
	}
	p.exit = Exit{Code: int(code), Lingering: isActive(job)}
	close(p.exited)
	for isActive(job) {
		time.Sleep(100 * time.Millisecond)
	}
	s.closeConsole()
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.jobs, p)
	_ = windows.CloseHandle(job)
	close(p.gone)
}

// isActive reports whether a job object still has a process.
func isActive(job windows.Handle) bool {
	var accounts struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_                        [4]int64
		_, _, activeProcesses, _ uint32
	}
	err := windows.QueryInformationJobObject(
		job,
		windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounts)),
		uint32(unsafe.Sizeof(accounts)),
		nil,
	)
	return err == nil && accounts.activeProcesses > 0
}
