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

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A broker answers the system calls that Landlock does not judge and that real work
// needs: chmod, chown, utimensat and signals. It makes a file's change itself, on the
// handle that it checked, so a command cannot swap the path in between.
type broker struct {
	listener int
	number   uint64
	writable []string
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

// A metadataCall says which of a call's arguments is which.
type metadataCall struct {
	change                     func(n *notification, file string, value int) error
	folder, path, flags, value int
	itself                     bool // it does not follow a last link
}

const absent = -1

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

// signalCalls each have their target first.
var signalCalls = []uint32{
	unix.SYS_KILL,
	unix.SYS_TKILL,
	unix.SYS_TGKILL,
	unix.SYS_RT_SIGQUEUEINFO,
	unix.SYS_RT_TGSIGQUEUEINFO,
}

func (b *broker) control(request uintptr, data unsafe.Pointer) bool {
	_, _, failure := unix.Syscall(unix.SYS_IOCTL, uintptr(b.listener), request, uintptr(data))
	return failure == 0
}

// serve returns when no process uses the filter any more.
func (b *broker) serve() {
	defer unix.Close(b.listener)
	runtime.LockOSThread() // for good: it acts with no more rights than the commands have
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
		a := answer{id: n.id}
		if call, isMetadata := metadataCalls[n.call]; isMetadata {
			errno, _ := errors.AsType[unix.Errno](b.changeMetadata(&n, call))
			a.errno = -int32(errno)
		} else if a.errno = -int32(b.judgeSignal(int(int32(n.arguments[0])))); a.errno == 0 {
			a.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
		b.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&a))
	}
}

// judgeSignal allows a signal to commands' processes. To a command, no others exist.
func (b *broker) judgeSignal(target int) unix.Errno {
	isCommand := func(mark uint64) bool { return isOfWorker(mark, b.number) }
	inGroup := func(pid int) bool {
		group, _ := unix.Getpgid(pid)
		return group == -target
	}
	switch {
	case target == 0: // a command has a session of its own, so its groups hold no stranger
	case target > 0 && isCommand(markOf(target)) && !exists(fmt.Sprint("/proc/self/task/", target)):
	case target < -1 && slices.ContainsFunc(processes(isCommand), inGroup):
	default:
		return unix.ESRCH
	}
	return 0
}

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

// open gives a handle on the file that a call names, as its process would find it.
func (n *notification) open(call metadataCall) (int, error) {
	process := fmt.Sprint("/proc/", n.pid)
	start, flags := process+"/cwd", unix.O_PATH|unix.O_CLOEXEC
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
	if call.itself || given(unix.AT_SYMLINK_NOFOLLOW) {
		flags |= unix.O_NOFOLLOW
	}
	return unix.Open(path, flags, 0)
}

// read gives up to size bytes of the process's memory, from where an argument points.
func (n *notification) read(argument, size int) []byte {
	data := make([]byte, size)
	got, _ := unix.ProcessVMReadv(
		int(n.pid),
		[]unix.Iovec{{Base: &data[0], Len: uint64(size)}},
		[]unix.RemoteIovec{{Base: uintptr(n.arguments[argument]), Len: size}},
		0,
	)
	return data[:max(got, 0)]
}

func changeMode(n *notification, file string, value int) error {
	return unix.Chmod(file, uint32(n.arguments[value]))
}

func changeOwner(n *notification, file string, value int) error {
	return unix.Chown(file, int(int32(n.arguments[value])), int(int32(n.arguments[value+1])))
}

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
