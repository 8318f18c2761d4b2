package survey

import (
	"encoding/binary"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A watcher is read on demand. The kernel queues an event before the change
// returns, so what has not been drained has not happened.
type watcher struct {
	fd, limit int
	buffer    []byte
}

func newWatcher() *watcher {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return &watcher{fd: -1}
	}
	setting, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	maxWatches, _ := strconv.Atoi(strings.TrimSpace(string(setting)))
	// The person's editor needs the rest of the watches.
	return &watcher{fd: fd, limit: maxWatches / 4, buffer: make([]byte, 32<<10)}
}

// add returns zero if the folder cannot be watched.
func (w *watcher) add(path string, inUse int) int {
	const events = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW
	if inUse >= w.limit {
		return 0
	}
	watch, _ := unix.InotifyAddWatch(w.fd, path, events)
	return max(watch, 0)
}

func (w *watcher) remove(watch int) { _, _ = unix.InotifyRmWatch(w.fd, uint32(watch)) }

// drain reports whether no event was lost. An empty name is the watched folder's own end.
func (w *watcher) drain(onEvent func(watch int, name string, isFolder bool)) (complete bool) {
	for complete = true; w.fd >= 0; {
		n, err := unix.Read(w.fd, w.buffer)
		if err != nil {
			break
		}
		for events := w.buffer[:n]; len(events) > 0; {
			watch := int(binary.NativeEndian.Uint32(events))
			mask := binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			onEvent(watch, unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end]), mask&unix.IN_ISDIR != 0)
			complete = complete && mask&unix.IN_Q_OVERFLOW == 0
			events = events[end:]
		}
	}
	return complete
}

func (w *watcher) close() {
	unix.Close(w.fd)
	w.fd, w.limit = -1, 0
}

// seesAllChanges is false for a file system that another machine can change, such as WSL's view of Windows' drives.
func seesAllChanges(path string) bool {
	var system unix.Statfs_t
	shared := []uint32{
		unix.NFS_SUPER_MAGIC,
		unix.V9FS_MAGIC,
		unix.FUSE_SUPER_MAGIC,
		unix.CIFS_SUPER_MAGIC,
		unix.SMB2_SUPER_MAGIC,
		unix.CEPH_SUPER_MAGIC,
	}
	return unix.Statfs(path, &system) == nil && !slices.Contains(shared, uint32(system.Type))
}
