//go:build unix

package store

import (
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// A markProbe tells whether another process is moving one of SQLite's read marks, which takes it microseconds.
// If it is suspended at that moment, SQLite retries for ten seconds, and cannot be interrupted. So a transaction asks
// first. The zero markProbe always says no.
type markProbe struct {
	index fs.FileInfo
	fd    int
}

// probes has the probe of each index by its path. Closing a file drops all of the process's locks on it, SQLite's
// included, so a probe stays open until another index has taken its place.
var probes = struct {
	sync.Mutex
	byPath map[string]markProbe
}{byPath: map[string]markProbe{}}

// probeOf returns the probe of an index that a connection has open.
func probeOf(path string) markProbe {
	index, err := os.Stat(path)
	if err != nil {
		return markProbe{}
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
		return markProbe{}
	}
	probes.byPath[path] = markProbe{index: index, fd: fd}
	return probes.byPath[path]
}

func (p markProbe) isMoving() bool {
	// These bytes of the index are the locks of marks 1 to 4. That of mark 0 stops no reader.
	lock := unix.Flock_t{Type: unix.F_RDLCK, Start: 124, Len: 4}
	return p.index != nil && unix.FcntlFlock(uintptr(p.fd), unix.F_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}
