// Package trace shows calls to a monitor, while one runs. A bridge starts at NewWriter, and a monitor at Watch.
//
// A monitor listens on a socket in the state folder, and bridges look for one as they work. Nothing of a call
// reaches the disk.
package trace

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// lookInterval is how often a bridge that is being called looks for new monitors.
	lookInterval = 100 * time.Millisecond
	// A monitor that does not read holds a call up for writeTimeout, and is then left alone for stalledPause.
	writeTimeout = 50 * time.Millisecond
	stalledPause = 5 * time.Second
	maxText      = 8 << 10
)

// A Call is one call of a tool. It is sent when it starts, and again with its Outcome. Its texts are masked and cut.
type Call struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Bridge  string    `json:"bridge"`
	Client  string    `json:"client,omitempty"`
	Tool    string    `json:"tool"`
	Request string    `json:"request"`
	Outcome string    `json:"outcome,omitempty"`
	Millis  float64   `json:"ms,omitzero"`
	Reply   string    `json:"reply,omitempty"`
}

// folderIn returns the folder with the monitors' sockets in a state folder.
func folderIn(home string) string { return filepath.Join(home, "monitor") }

// atSocket calls do, which dials or listens, with the address of a socket in a folder. An address can be only about
// 100 bytes long, so on Linux it leads through a descriptor of the folder, and elsewhere through a link if need be.
func atSocket[T any](folder, name string, do func(network, address string) (T, error)) (T, error) {
	if dir, err := os.Open(folder); err == nil {
		defer dir.Close()
		if runtime.GOOS == "linux" {
			folder = fmt.Sprint("/proc/self/fd/", dir.Fd())
		}
	}
	const maxAddress = 100
	if len(filepath.Join(folder, name)) > maxAddress {
		if link := filepath.Join(os.TempDir(), "db"+rand.Text()[:8]); os.Symlink(folder, link) == nil {
			defer os.Remove(link)
			folder = link
		}
	}
	return do("unix", filepath.Join(folder, name))
}

// A Writer sends a bridge's calls to every monitor that runs. It is safe for concurrent use.
type Writer struct {
	folder string
	calls  atomic.Int64

	mu       sync.Mutex
	nextLook time.Time
	monitors map[string]net.Conn // by the name of the socket
}

// NewWriter returns a Writer for the monitors of a state folder. It touches no file until the first call.
func NewWriter(home string) *Writer {
	return &Writer{folder: folderIn(home), monitors: map[string]net.Conn{}}
}

// isWatched connects to any new monitors, at most once in lookInterval, and reports whether there is a monitor.
func (w *Writer) isWatched() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now := time.Now(); now.After(w.nextLook) && filepath.IsAbs(w.folder) {
		w.nextLook = now.Add(lookInterval)
		entries, _ := os.ReadDir(w.folder)
		for _, entry := range entries {
			if w.monitors[entry.Name()] != nil {
				continue
			}
			connection, err := atSocket(w.folder, entry.Name(), (&net.Dialer{Timeout: writeTimeout}).Dial)
			if err == nil {
				w.monitors[entry.Name()] = connection
			} else if isRefused(err) && isOld(entry) { // Its monitor was killed.
				_ = os.Remove(filepath.Join(w.folder, entry.Name()))
			}
		}
	}
	return len(w.monitors) > 0
}

// isRefused reports whether a failure to dial means that nothing listens on the socket.
func isRefused(err error) bool {
	const refusedOnWindows = syscall.Errno(10061) // WSAECONNREFUSED, which package syscall does not map
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, refusedOnWindows)
}

// isOld reports whether a socket has been there too long to be one that is about to listen.
func isOld(entry os.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && time.Since(info.ModTime()) > time.Second
}

// send writes a call to each monitor, and drops those that have gone or do not read.
func (w *Writer) send(call Call) {
	line, _ := json.Marshal(call)
	w.mu.Lock()
	defer w.mu.Unlock()
	for name, connection := range w.monitors {
		_ = connection.SetWriteDeadline(time.Now().Add(writeTimeout))
		if _, err := connection.Write(line); err != nil {
			connection.Close()
			delete(w.monitors, name)
			if errors.Is(err, os.ErrDeadlineExceeded) {
				w.nextLook = time.Now().Add(stalledPause)
			}
		}
	}
}

// Begin shows that a call has started, and returns the function to call with its outcome. A call that began before the
// monitor is shown when it ends.
func (w *Writer) Begin(bridge, client, tool string, arguments any) (end func(outcome, reply string)) {
	call := Call{Time: time.Now(), Bridge: bridge, Client: client, Tool: tool}
	describe := func() {
		call.ID = fmt.Sprint(os.Getpid(), ".", w.calls.Add(1))
		call.Request = shownRequest(arguments)
	}
	if w.isWatched() {
		describe()
		w.send(call)
	}
	return func(outcome, reply string) {
		if !w.isWatched() {
			return
		}
		if call.ID == "" {
			describe()
		}
		call.Outcome = outcome
		call.Reply = masked(reply)
		call.Millis = float64(time.Since(call.Time).Microseconds()) / 1000
		w.send(call)
	}
}
