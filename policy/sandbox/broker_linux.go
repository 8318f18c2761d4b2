package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A broker answers the system calls that Landlock does not judge and that real work
// needs: chmod, chown, utimensat and signals. It makes a file's change itself, on the
// handle that it checked, so a command cannot swap the path in between.
type broker struct {
	listener int      // the descriptor on which the seccomp filter reports calls
	workerID uint64   // tells the processes of this worker's commands from all others
	writable []string // the paths in which metadata may be changed
}

// The kernel's struct seccomp_notif and struct seccomp_notif_resp.
type (
	notification struct {
		id         uint64
		pid, flags uint32
		call, arch uint32
		address    uint64
		arguments  [6]uint64
	}
	answer struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
)

// A metadataCall describes a system call that changes a file's mode, owner or times.
type metadataCall struct {
	// change makes the change to file, with the new value that starts at the given argument.
	change func(n *notification, file string, value int) error
	// These are the positions of the call's arguments, or absent.
	folder, path, flags, value int
	// noFollow says that the call acts on a link itself, and not on its target.
	noFollow bool
}

// absent is the position of an argument that a call does not have.
const absent = -1

// metadataCalls holds the calls that the broker makes on a command's behalf, by their numbers.
var metadataCalls = func() map[uint32]metadataCall {
	calls := map[uint32]metadataCall{
		unix.SYS_FCHMOD:    {change: changeMode, folder: 0, path: absent, flags: absent, value: 1},
		unix.SYS_FCHMODAT:  {change: changeMode, folder: 0, path: 1, flags: absent, value: 2},
		unix.SYS_FCHOWN:    {change: changeOwner, folder: 0, path: absent, flags: absent, value: 1},
		unix.SYS_FCHOWNAT:  {change: changeOwner, folder: 0, path: 1, flags: 4, value: 2},
		unix.SYS_UTIMENSAT: {change: changeTimes, folder: 0, path: 1, flags: 3, value: 2},
	}
	maps.Copy(calls, oldMetadataCalls)
	return calls
}()

// signalCalls are the calls that send a signal. Each has its target as its first argument.
var signalCalls = []uint32{
	unix.SYS_KILL,
	unix.SYS_TKILL,
	unix.SYS_TGKILL,
	unix.SYS_RT_SIGQUEUEINFO,
	unix.SYS_RT_TGSIGQUEUEINFO,
}

// control makes an ioctl on the listener, and reports whether it succeeded.
func (b *broker) control(request uintptr, data unsafe.Pointer) bool {
	_, _, failure := unix.Syscall(unix.SYS_IOCTL, uintptr(b.listener), request, uintptr(data))
	return failure == 0
}

// serve answers calls until no process uses the filter any more.
func (b *broker) serve() {
	defer unix.Close(b.listener)
	runtime.LockOSThread() // The thread is never unlocked, as it gives up the rights that commands lack.
	if dropCapabilities() != nil {
		return
	}
	for {
		waiting := []unix.PollFd{{Fd: int32(b.listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(waiting, -1); err == nil && waiting[0].Revents&unix.POLLIN == 0 {
			return
		}
		var n notification
		if waiting[0].Revents == 0 || !b.control(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)) {
			continue
		}
		a := b.answerTo(&n)
		b.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&a))
	}
}

// answerTo makes a change of metadata, or decides whether the kernel may go on to send a signal.
func (b *broker) answerTo(n *notification) answer {
	if call, isMetadata := metadataCalls[n.call]; isMetadata {
		errno, _ := errors.AsType[unix.Errno](b.changeMetadata(n, call))
		return answer{id: n.id, errno: -int32(errno)}
	}
	if !b.maySignal(int(int32(n.arguments[0]))) {
		return answer{id: n.id, errno: -int32(unix.ESRCH)} // To a command, no other processes exist.
	}
	return answer{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
}

// maySignal reports whether a target, as kill(2) takes it, is a process or a group of this worker's commands.
func (b *broker) maySignal(target int) bool {
	isCommand := func(mark uint64) bool { return isOfWorker(mark, b.workerID) }
	switch {
	case target == 0: // A command has a session of its own, so its groups hold no other process.
		return true
	case target > 0: // The worker's own threads carry a mark too.
		return isCommand(markOf(target)) && !ondisk.Exists(fmt.Sprint("/proc/self/task/", target))
	case target < -1:
		return slices.ContainsFunc(processes(isCommand), func(pid int) bool {
			group, _ := unix.Getpgid(pid)
			return group == -target
		})
	}
	return false
}

// changeMetadata makes the change that a call asks for, if its file is writable or has no name.
func (b *broker) changeMetadata(n *notification, call metadataCall) error {
	fd, err := n.open(call)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	file := fmt.Sprint("/proc/self/fd/", fd)
	path, err := os.Readlink(file)
	if err != nil || !b.control(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&n.id)) {
		return unix.EPERM
	}
	var stat unix.Stat_t
	nameless := !strings.HasPrefix(path, "/") || (unix.Fstat(fd, &stat) == nil && stat.Nlink == 0)
	if !nameless && !slices.ContainsFunc(b.writable, func(folder string) bool { return policy.Within(folder, path) }) {
		return unix.EACCES
	}
	return call.change(n, file, call.value)
}

// open returns a handle on the file that a call names, as the calling process would find it.
func (n *notification) open(call metadataCall) (int, error) {
	process := fmt.Sprint("/proc/", n.pid)
	start := process + "/cwd"
	flags := unix.O_PATH | unix.O_CLOEXEC
	if call.folder != absent && int32(n.arguments[call.folder]) != unix.AT_FDCWD {
		start = fmt.Sprint(process, "/fd/", int32(n.arguments[call.folder]))
	}
	if call.path == absent || n.arguments[call.path] == 0 {
		return unix.Open(start, flags, 0)
	}
	raw := n.read(call.path, unix.PathMax)
	end := bytes.IndexByte(raw, 0)
	if end < 0 {
		return 0, unix.EFAULT
	}
	given := func(flag uint64) bool { return call.flags != absent && n.arguments[call.flags]&flag != 0 }
	path := string(raw[:end])
	switch {
	case path == "" && given(unix.AT_EMPTY_PATH):
		return unix.Open(start, flags, 0)
	case path == "":
		return 0, unix.ENOENT
	case path[0] != '/':
		path = start + "/" + path
	case strings.HasPrefix(path, "/proc/self/"):
		path = process + strings.TrimPrefix(path, "/proc/self")
	}
	if call.noFollow || given(unix.AT_SYMLINK_NOFOLLOW) {
		flags |= unix.O_NOFOLLOW
	}
	return unix.Open(path, flags, 0)
}

// read returns up to size bytes of the process's memory, from where an argument points.
func (n *notification) read(argument, size int) []byte {
	data := make([]byte, size)
	local := []unix.Iovec{{Base: &data[0], Len: uint64(size)}}
	remote := []unix.RemoteIovec{{Base: uintptr(n.arguments[argument]), Len: size}}
	got, _ := unix.ProcessVMReadv(int(n.pid), local, remote, 0)
	return data[:max(got, 0)]
}

func changeMode(n *notification, file string, value int) error {
	return unix.Chmod(file, uint32(n.arguments[value]))
}

func changeOwner(n *notification, file string, value int) error {
	return unix.Chown(file, int(int32(n.arguments[value])), int(int32(n.arguments[value+1])))
}

// changeTimes sets a file's times to the two that the argument points to, or to now if that is nil.
func changeTimes(n *notification, file string, value int) error {
	if n.arguments[value] == 0 {
		return unix.UtimesNanoAt(unix.AT_FDCWD, file, nil, 0)
	}
	var times [2]unix.Timespec
	into := unsafe.Slice((*byte)(unsafe.Pointer(&times)), unsafe.Sizeof(times))
	if copy(into, n.read(value, len(into))) < len(into) {
		return unix.EFAULT
	}
	return unix.UtimesNanoAt(unix.AT_FDCWD, file, times[:], 0)
}
