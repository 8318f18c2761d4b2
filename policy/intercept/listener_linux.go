package intercept

import (
	"encoding/binary"
	"errors"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// turn lets all Listeners of this process take one call at a time. So between the look at a path and the act, none of
// the bridge's commands changes anything.
var turn sync.Mutex

// A Listener answers the calls that one seccomp filter stops.
type Listener struct {
	// Filter is the descriptor on which calls arrive, and View is that of the root folder that commands see. Serve
	// closes both.
	Filter, View int
	// Zones may lie in one another, and the innermost counts. What is in none is Outside.
	Zones []Zone
	// IsDenied, if set, says which paths in the allowed folders may not be opened even for reading.
	IsDenied func(path string) bool
	// SupervisorOf returns the Supervisor of the command that a thread belongs to, or nil if that has ended.
	SupervisorOf func(thread int) Supervisor
	// MaySignal reports whether a target, as kill(2) takes it, is a command's process or group.
	MaySignal func(target int) bool

	// Network decides on connections, if the filter stops those.
	Network *Network

	// host is the descriptor of this process's own root folder.
	host   int
	umasks umasks
	buffer [unix.PathMax]byte

	// wakeUp is an eventfd, which says that resumed is not empty. It is -1 once Serve has returned.
	mu      sync.Mutex
	wakeUp  int
	resumed []notification
}

// The kernel's struct seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	notification struct {
		id            uint64
		thread, flags uint32
		call, arch    uint32
		address       uint64
		arguments     [6]uint64
	}
	answer struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
	newDescriptor struct {
		id                              uint64
		flags, source, target, newFlags uint32
	}
)

// These results of a call are no failures.
var (
	// errGoOn leaves the call to the kernel.
	errGoOn = errors.New("the kernel decides")
	// errAnswered says that the command has its answer already.
	errAnswered = errors.New("the call is answered")
	// errAgain says that another program has changed the path just now, so the call must be looked at afresh.
	errAgain = errors.New("the path has changed")
)

// control makes an ioctl on the filter.
func (l *Listener) control(request uintptr, data unsafe.Pointer) (result int, err error) {
	value, _, failure := unix.Syscall(unix.SYS_IOCTL, uintptr(l.Filter), request, uintptr(data))
	if failure != 0 {
		return 0, failure
	}
	return int(value), nil
}

// Serve answers calls until no process uses the filter any more. If it cannot begin, it returns, and the calls fail.
func (l *Listener) Serve() (err error) {
	defer unix.Close(l.Filter)
	defer unix.Close(l.View)
	runtime.LockOSThread() // The thread is never unlocked, as it gives up the rights that commands lack.
	if err := DropCapabilities(); err != nil {
		return err
	}
	if err := blockSignals(); err != nil {
		return err
	}
	if l.host, err = unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		return err
	}
	defer unix.Close(l.host)
	if l.wakeUp, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err != nil {
		return err
	}
	defer l.stopResuming()
	l.umasks.own = umaskOf(unix.Gettid())
	// From Linux 6.6, the command and this thread hand one processor back and forth, which halves the cost of a call.
	_ = unix.IoctlSetInt(l.Filter, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)

	waiting := []unix.PollFd{{Fd: int32(l.Filter), Events: unix.POLLIN}, {Fd: int32(l.wakeUp), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(waiting, -1); err != nil {
			continue
		}
		if waiting[1].Revents != 0 {
			for _, n := range l.takeResumed() {
				l.answer(&n)
			}
		}
		switch events := waiting[0].Revents; {
		case events&unix.POLLIN != 0:
			var n notification
			if _, err := l.control(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)); err == nil {
				l.answer(&n)
			}
		case events&(unix.POLLHUP|unix.POLLNVAL) != 0:
			return nil
		}
	}
}

// blockSignals keeps the signals of Go's runtime from the calling thread. If one interrupted the handing over of a
// descriptor, the kernel would let the command go on without it.
func blockSignals() error {
	var set unix.Sigset_t
	for _, signal := range []unix.Signal{
		unix.SIGURG, unix.SIGCHLD, unix.SIGIO, unix.SIGWINCH, unix.SIGHUP, unix.SIGINT, unix.SIGTERM,
	} {
		set.Val[0] |= 1 << (signal - 1)
	}
	return unix.PthreadSigmask(unix.SIG_BLOCK, &set, nil)
}

// DropCapabilities takes every capability from the calling thread.
func DropCapabilities() error {
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

// answer carries out a call and tells the command how it went, unless the call has to wait.
func (l *Listener) answer(n *notification) {
	const maxAttempts = 10
	r := &request{Listener: l, notification: n, layout: calls[n.call]}
	err := errAgain
	turn.Lock()
	for attempts := 0; attempts < maxAttempts && errors.Is(err, errAgain); attempts++ {
		err = r.layout.handle(r)
	}
	turn.Unlock()
	if later, waits := errors.AsType[Later](err); waits {
		go l.resume(later, *n)
		return
	}
	l.send(n.id, err)
}

// send tells a command the result of a call.
func (l *Listener) send(id uint64, err error) {
	a := answer{id: id}
	switch errno, isErrno := errors.AsType[unix.Errno](err); {
	case err == nil:
	case errors.Is(err, errAnswered):
		return
	case errors.Is(err, errGoOn):
		a.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case isErrno:
		a.errno = -int32(errno)
	default:
		a.errno = -int32(unix.EACCES)
	}
	_, _ = l.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&a)) // The command may have been killed.
}

// answerWhenDone runs something that may block in another goroutine, and answers the call with its result.
func (r *request) answerWhenDone(do func() error) error {
	l, id := r.Listener, r.id
	go func() {
		err := do()
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.wakeUp >= 0 { // Otherwise the filter is closed.
			l.send(id, err)
		}
	}()
	return errAnswered
}

// resume has a call looked at again, once it has waited.
func (l *Listener) resume(after Later, n notification) {
	<-after
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.wakeUp >= 0 {
		l.resumed = append(l.resumed, n)
		_, _ = unix.Write(l.wakeUp, binary.NativeEndian.AppendUint64(nil, 1))
	}
}

func (l *Listener) takeResumed() (resumed []notification) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = unix.Read(l.wakeUp, make([]byte, 8))
	resumed, l.resumed = l.resumed, nil
	return resumed
}

func (l *Listener) stopResuming() {
	l.mu.Lock()
	defer l.mu.Unlock()
	unix.Close(l.wakeUp)
	l.wakeUp = -1
}

// A request is one look at a call.
type request struct {
	*Listener
	*notification
	layout layout
}

// isWaiting reports whether the thread still waits for this call, and so has not given its id to another.
func (r *request) isWaiting() bool {
	_, err := r.control(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&r.id))
	return err == nil
}

// submit has a call in a zone decided on and carried out.
func (r *request) submit(zone ZoneKind, call *Call) error {
	var supervisor Supervisor
	if zone == Supervised {
		if supervisor = r.SupervisorOf(int(r.thread)); supervisor == nil {
			return unix.EACCES
		}
	}
	if !r.isWaiting() {
		return errAnswered
	}
	if supervisor == nil {
		return call.Do()
	}
	return supervisor.Handle(call)
}

// giveFile answers the call with a descriptor, and closes this process's own.
func (r *request) giveFile(fd, flags int, mayBeRun bool) error {
	add := newDescriptor{id: r.id, source: uint32(fd), newFlags: uint32(flags & unix.O_CLOEXEC)}
	// A file cannot be run while this process has it open for writing, so the command must not go on before that ends.
	if !mayBeRun {
		add.flags = unix.SECCOMP_ADDFD_FLAG_SEND
	}
	theirs, err := r.control(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&add))
	unix.Close(fd)
	if err != nil {
		return err
	}
	if mayBeRun {
		_, _ = r.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer{id: r.id, value: int64(theirs)}))
	}
	return errAnswered
}
