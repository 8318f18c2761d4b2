//go:build unix

package sandbox

import (
	"bytes"
	"encoding/gob"
	"net"
	"os"
	"sync"
	"syscall"
)

// A request goes from the bridge to the worker. It has a plan, a command, a signal, or something to do in the network.
type request struct {
	Job     uint64
	Plan    *plan
	Command *Command
	Signal  syscall.Signal
	Network *networkRequest
}

// An event goes from the worker to the bridge. The first answers the first plan, and has no job.
type event struct {
	Job uint64
	// Files is how many come with it when a command has started: its output, then any input.
	Files int
	// Listener says that the files are instead a seccomp listener, and the root folder of the commands under it.
	Listener bool
	// AnswerTo is the id of the networkRequest that it answers, with a socket or with Ports.
	AnswerTo uint64
	Ports    []int
	// Failure says why a plan could not be applied, or a command could not be started.
	Failure string
	// Exit is set when the command itself has ended.
	Exit *Exit
	// Gone says that all of its processes have ended, and Cause why the worker killed them, if it did.
	Gone  bool
	Cause string
}

// A wire carries values, and open files with them, over a socket. Any goroutine may send, and one may receive.
type wire struct {
	conn *net.UnixConn

	mu      sync.Mutex
	sending bytes.Buffer
	encoder *gob.Encoder

	decoder *gob.Decoder
	control [64]byte
	files   []*os.File
}

// newWire returns a wire over a Unix socket, and closes the given file.
func newWire(socket *os.File) (*wire, error) {
	defer socket.Close()
	conn, err := net.FileConn(socket)
	if err != nil {
		return nil, err
	}
	w := &wire{}
	w.conn, _ = conn.(*net.UnixConn)
	w.encoder, w.decoder = gob.NewEncoder(&w.sending), gob.NewDecoder(w)
	return w, nil
}

// send writes one value, and passes these descriptors along with it.
func (w *wire) send(value any, files ...int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sending.Reset()
	err := w.encoder.Encode(value)
	if err == nil && len(files) > 0 {
		var sent int
		sent, _, err = w.conn.WriteMsgUnix(w.sending.Bytes(), syscall.UnixRights(files...), nil)
		w.sending.Next(sent)
	}
	if err == nil {
		_, err = w.sending.WriteTo(w.conn)
	}
	return err
}

// Read is for the decoder. It queues the files that arrive, which is never later than their value.
func (w *wire) Read(into []byte) (int, error) {
	n, controlSize, _, _, err := w.conn.ReadMsgUnix(into, w.control[:])
	messages, _ := syscall.ParseSocketControlMessage(w.control[:controlSize])
	for _, message := range messages {
		fds, _ := syscall.ParseUnixRights(&message)
		for _, fd := range fds {
			w.files = append(w.files, os.NewFile(uintptr(fd), "a command's stream"))
		}
	}
	return max(n, 0), err
}

// takeFiles returns the next n files that have arrived, or fewer if this process has run out of descriptors.
func (w *wire) takeFiles(n int) (files []*os.File) {
	n = min(n, len(w.files))
	files, w.files = w.files[:n:n], w.files[n:]
	return files
}
