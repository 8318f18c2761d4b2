package sandbox

import (
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/intercept"
)

// serveListener answers, in the background, the calls of the commands under one filter of this worker. It takes over
// the filter's descriptor and that of the commands' root folder.
func (w *workerHandle) serveListener(filter, view *os.File) {
	defer filter.Close()
	defer view.Close()
	l := &intercept.Listener{
		Zones:        w.first.Zones,
		SupervisorOf: w.supervisorOf,
		MaySignal:    w.maySignal,
		Network:      w.network,
	}
	if w.first.JudgesReads {
		l.IsDenied = w.isDenied
	}
	var filterErr, viewErr error
	l.Filter, filterErr = unix.FcntlInt(filter.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	l.View, viewErr = unix.FcntlInt(view.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if filterErr == nil && viewErr == nil { // Otherwise the commands' calls fail, as they do if Serve cannot begin.
		go l.Serve() //nolint:errcheck // See above.
	} else if filterErr == nil {
		unix.Close(l.Filter)
	}
}

// processOf returns the command that a thread belongs to, or nil.
func (w *workerHandle) processOf(thread int) *Process {
	job := markOf(thread)
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.jobs[job]
}

// supervisorOf returns the supervisor of the command that a thread belongs to, or nil.
func (w *workerHandle) supervisorOf(thread int) intercept.Supervisor {
	if p := w.processOf(thread); p != nil {
		return p.oversight.Files
	}
	return nil
}

// isDenied reports whether a path in an allowed folder may not be read.
func (w *workerHandle) isDenied(path string) bool {
	return w.policy.CheckRead(path) != nil || withinAny(path, w.plan.Load().Hidden...)
}

// maySignal reports whether a target, as kill(2) takes it, is a process or a group of this worker's commands. Only
// Landlock needs it, under which commands share the ids of the person's processes.
func (w *workerHandle) maySignal(target int) bool {
	isCommand := func(mark uint64) bool { return isOfWorker(mark, w.id) }
	switch {
	case target == 0: // A command has a session of its own, so its groups hold no other process.
		return true
	case target > 0: // The worker's own threads carry a mark too.
		return isCommand(markOf(target)) && !ondisk.Exists(fmt.Sprint("/proc/", w.pid, "/task/", target))
	case target < -1 && target != -w.pid:
		return slices.ContainsFunc(processes(isCommand), func(pid int) bool {
			group, _ := unix.Getpgid(pid)
			return group == -target
		})
	}
	return false
}

// listenTo makes a plan one whose commands' changes go through a listener.
func (p *plan) listenTo(rules *policy.Policy, allowed []grant) {
	p.Listens = true
	p.JudgesReads = slices.ContainsFunc(allowed, func(g grant) bool { return rules.MayHideBelow(g.Path) })
	for _, system := range []string{"/proc", "/sys", "/dev", insideFolder} {
		p.Zones = append(p.Zones, intercept.Zone{Path: system, Kind: intercept.Outside})
	}
	for _, g := range allowed {
		kind := intercept.Readable
		if g.Writable {
			kind = intercept.Supervised
		}
		p.Zones = append(p.Zones, intercept.Zone{Path: g.Path, Kind: kind})
	}
	private := []string{p.Temp.Inside, p.Cache.Inside}
	if p.Mechanism == Bubblewrap {
		private = append(private, sharedMemoryFolder, "/dev/pts")
	}
	for _, folder := range private {
		isInside := func(g grant) bool { return g.Writable && policy.Within(folder, g.Path) }
		switch {
		case slices.ContainsFunc(allowed, func(g grant) bool { return g.Path == folder }):
		case slices.ContainsFunc(allowed, isInside): // A right of Landlock's on it would reach the allowed folder too.
			p.Zones = append(p.Zones, intercept.Zone{Path: folder, Kind: intercept.Served})
		default:
			p.Zones = append(p.Zones, intercept.Zone{Path: folder, Kind: intercept.Private})
		}
	}
}

// canListen reports whether the kernel has all that a listener needs.
func (p *plan) canListen() bool { return p.Landlock >= landlockTruncate }
