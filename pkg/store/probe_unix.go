//go:build unix

package store

import (
	"cmp"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// A lockProbe looks at the locks that other processes have on a store's index. The zero lockProbe sees none.
type lockProbe struct {
	index fs.FileInfo
	fd    int
}

// probes has the probe of each index by its path. Closing a file drops all of the process's locks on it, SQLite's
// included, so a probe stays open until another index has taken its place.
var probes = struct {
	sync.Mutex
	byPath map[string]lockProbe
}{byPath: map[string]lockProbe{}}

// probeOf returns the probe of an index that a connection has open.
func probeOf(path string) lockProbe {
	index, err := os.Stat(path)
	if err != nil {
		return lockProbe{}
	}
	probes.Lock()
	defer probes.Unlock()
	if old, has := probes.byPath[path]; has {
		if os.SameFile(old.index, index) {
			return old
		}
		unix.Close(old.fd)
		delete(probes.byPath, path)
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return lockProbe{}
	}
	probes.byPath[path] = lockProbe{index: index, fd: fd}
	return probes.byPath[path]
}

// These are the bytes of the index that SQLite locks. Read mark 0 is left out, since its lock stops no reader.
const (
	writerByte    = 120
	recoveryByte  = 122
	firstMarkByte = 124
	markCount     = 4
)

// isMarkMoving reports whether another process is moving a read mark, which takes it microseconds. If it is suspended
// at that moment, SQLite retries for ten seconds, and cannot be interrupted. So a transaction asks first.
func (p lockProbe) isMarkMoving() bool { return p.exclusiveHolder(firstMarkByte, markCount) != 0 }

// holder returns the pid of a process that keeps transactions from starting, or no positive number.
func (p lockProbe) holder() int {
	return cmp.Or(
		p.exclusiveHolder(firstMarkByte, markCount),
		p.exclusiveHolder(recoveryByte, 1),
		p.exclusiveHolder(writerByte, 1),
	)
}

// exclusiveHolder returns the pid of the process that has an exclusive lock on a range of the index's bytes.
// It returns zero if there is no such lock, and -1 if its holder is in another pid namespace.
func (p lockProbe) exclusiveHolder(start, length int64) int {
	lock := unix.Flock_t{Type: unix.F_RDLCK, Start: start, Len: length}
	if p.index == nil || unix.FcntlFlock(uintptr(p.fd), unix.F_GETLK, &lock) != nil || lock.Type == unix.F_UNLCK {
		return 0
	}
	return cmp.Or(int(lock.Pid), -1)
}
