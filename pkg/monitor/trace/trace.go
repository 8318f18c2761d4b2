// Package trace shows calls to a monitor, while one runs.
//
// A monitor listens on a socket in the state folder, and bridges look for one as they work. Nothing of a call reaches the disk.
package trace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

const (
	lookEvery = 100 * time.Millisecond
	// A monitor that does not read holds a call up this long, and is then left alone for a while.
	patience, pause = 50 * time.Millisecond, 5 * time.Second
	longestText     = 8 << 10
)

// A Call is sent when it starts, and again with its Outcome. Its texts are masked and cut.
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

func folderIn(home string) string { return filepath.Join(home, "monitor") }

// at calls do with a socket's address, which can be only about 100 bytes long.
func at[T any](folder, name string, do func(network, address string) (T, error)) (T, error) {
	if dir, err := os.Open(folder); err == nil {
		defer dir.Close()
		if runtime.GOOS == "linux" {
			folder = fmt.Sprint("/proc/self/fd/", dir.Fd())
		}
	}
	return do("unix", filepath.Join(folder, name))
}

// A Writer is a bridge's side. It is safe for concurrent use.
type Writer struct {
	folder string
	calls  atomic.Int64

	mu       sync.Mutex
	nextLook time.Time
	monitors map[string]net.Conn
}

// NewWriter touches nothing.
func NewWriter(home string) *Writer {
	return &Writer{folder: folderIn(home), monitors: map[string]net.Conn{}}
}

func (w *Writer) isWatched() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now := time.Now(); now.After(w.nextLook) && filepath.IsAbs(w.folder) {
		w.nextLook = now.Add(lookEvery)
		entries, _ := os.ReadDir(w.folder)
		for _, entry := range entries {
			if w.monitors[entry.Name()] != nil {
				continue
			}
			connection, err := at(w.folder, entry.Name(), (&net.Dialer{Timeout: patience}).Dial)
			if err == nil {
				w.monitors[entry.Name()] = connection
			} else if isRefused(err) && isOld(entry) { // its monitor was killed
				_ = os.Remove(filepath.Join(w.folder, entry.Name()))
			}
		}
	}
	return len(w.monitors) > 0
}

func isRefused(err error) bool {
	const refusedOnWindows = syscall.Errno(10061) // WSAECONNREFUSED, which package syscall does not map
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, refusedOnWindows)
}

// isOld tells a socket from one that is about to listen.
func isOld(entry os.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && time.Since(info.ModTime()) > time.Second
}

func (w *Writer) send(call Call) {
	line, _ := json.Marshal(call)
	w.mu.Lock()
	defer w.mu.Unlock()
	for name, connection := range w.monitors {
		_ = connection.SetWriteDeadline(time.Now().Add(patience))
		if _, err := connection.Write(line); err != nil {
			connection.Close()
			if delete(w.monitors, name); errors.Is(err, os.ErrDeadlineExceeded) {
				w.nextLook = time.Now().Add(pause)
			}
		}
	}
}

// Begin gives the function to call with the outcome. A call that began before the monitor is shown when it ends.
func (w *Writer) Begin(bridge, client, tool string, arguments any) (end func(outcome, reply string)) {
	call := Call{Time: time.Now(), Bridge: bridge, Client: client, Tool: tool}
	describe := func() {
		call.ID, call.Request = fmt.Sprint(os.Getpid(), ".", w.calls.Add(1)), shownRequest(arguments)
	}
	if w.isWatched() {
		describe()
		w.send(call)
	}
	return func(outcome, reply string) {
		if !w.isWatched() {
			return
		} else if call.ID == "" {
			describe()
		}
		call.Outcome, call.Reply = outcome, masked(reply)
		call.Millis = float64(time.Since(call.Time).Microseconds()) / 1000
		w.send(call)
	}
}

func masked(words string) string { return redact.Clip(words, longestText) }

// shownRequest masks before it shortens, since what is cut may be the sign that the rest is a secret.
func shownRequest(arguments any) string {
	request, _ := json.MarshalIndent(shortened(redact.Value(arguments, masked), 0), "", "  ")
	return reply.Clip(string(request), 2*longestText)
}

func shortened(value any, depth int) any {
	const mostItems, deepest = 30, 6
	switch value := value.(type) {
	case string:
		return reply.Clip(value, longestText>>min(depth, 4))
	case []any:
		kept := []any{}
		for i, item := range value {
			if i == mostItems || depth > deepest {
				return append(kept, "…")
			}
			kept = append(kept, shortened(item, depth+1))
		}
		return kept
	case map[string]any:
		kept := map[string]any{}
		for name, item := range value {
			if len(kept) < mostItems && depth <= deepest {
				kept[reply.Clip(name, 100)] = shortened(item, depth+1)
			}
		}
		return kept
	}
	return value
}

// Watch gives calls from when it returns until ctx ends. Call stop to remove the socket.
func Watch(ctx context.Context, home string) (calls <-chan Call, stop func(), err error) {
	folder, name := folderIn(home), strconv.Itoa(os.Getpid())
	if err := os.MkdirAll(folder, statefile.FolderMode); err != nil {
		return nil, nil, err
	}
	_ = os.Remove(filepath.Join(folder, name)) // an earlier process may have had this number
	listener, err := at(folder, name, net.Listen)
	if err != nil {
		return nil, nil, fmt.Errorf("bridges could not reach the monitor in %s: %w", folder, err)
	}
	listener.(*net.UnixListener).SetUnlinkOnClose(false)
	heard := make(chan Call, 256)
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer connection.Close()
				for lines, call := json.NewDecoder(connection), (Call{}); lines.Decode(&call) == nil; call = (Call{}) {
					select {
					case heard <- call:
					case <-ctx.Done():
						return
					}
				}
			}()
		}
	}()
	time.Sleep(lookEvery)
	return heard, func() {
		listener.Close()
		_ = os.Remove(filepath.Join(folder, name))
		_ = os.Remove(folder) // unless another monitor runs
	}, nil
}
