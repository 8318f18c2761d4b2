//go:build unix

package sandbox

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/internal/duplex"
)

// maxServers is how many ports are opened for one command.
const maxServers = 16

// A portLink carries ports between the commands' own network and the person's loopback, in both directions. It is safe
// for concurrent use.
type portLink struct {
	worker *workerHandle

	mu sync.Mutex
	// inward has a listener among the commands for each port of the person's that they can reach.
	inward map[int]net.Listener
	// outward has the listeners on the person's loopback, by job and by the port that the command has inside.
	outward map[uint64]map[int]net.Listener
}

func loopbackAt(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

func portOf(listener net.Listener) int {
	address, _ := listener.Addr().(*net.TCPAddr)
	return address.Port
}

// forwardTo returns what joins each connection to one that dial makes.
func forwardTo(dial func() (net.Conn, error)) func(net.Conn) {
	return func(conn net.Conn) {
		if other, err := dial(); err == nil {
			duplex.Join(conn, other)
		} else {
			conn.Close()
		}
	}
}

// dialLoopback connects to a port of this process's own loopback, in either family.
func dialLoopback(port int) (net.Conn, error) {
	const timeout = 5 * time.Second
	conn, err := net.DialTimeout("tcp", loopbackAt(port), timeout)
	if err != nil {
		if conn, err := net.DialTimeout("tcp", net.JoinHostPort("::1", strconv.Itoa(port)), timeout); err == nil {
			return conn, nil
		}
	}
	return conn, err
}

// isInUse reports whether something listens on a port of the person's loopback. It neither connects nor listens, so a
// server that starts at this very moment still gets the port.
func isInUse(port int) bool {
	for family, address := range map[int]unix.Sockaddr{
		unix.AF_INET:  &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port},
		unix.AF_INET6: &unix.SockaddrInet6{Addr: netip.IPv6Loopback().As16(), Port: port},
	} {
		trial, err := unix.Socket(family, unix.SOCK_STREAM, 0)
		if err != nil {
			continue
		}
		err = errors.Join(unix.SetsockoptInt(trial, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), unix.Bind(trial, address))
		unix.Close(trial)
		if errors.Is(err, unix.EADDRINUSE) || errors.Is(err, unix.EACCES) { // Only root can tell for a low port.
			return true
		}
	}
	return false
}

// followPersonsPorts lets commands reach those of these ports that the person's programs listen on. The others stay
// free for a command to listen on.
func (l *portLink) followPersonsPorts(ports []int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, port := range ports {
		isOurs := false
		for _, opened := range l.outward {
			isOurs = isOurs || opened[port] != nil
		}
		switch isTheirs := !isOurs && isInUse(port); {
		case isTheirs && l.inward[port] == nil:
			l.listenInside(port)
		case !isTheirs && l.inward[port] != nil:
			l.closeInside(port)
		}
	}
}

// listenInside lets commands reach a port of the person's loopback, unless one of them has that port. The lock is held.
func (l *portLink) listenInside(port int) {
	if listener, err := l.worker.listenInside(loopbackAt(port)); err == nil {
		l.inward[port] = listener
		go serveEach(listener, forwardTo(func() (net.Conn, error) { return dialLoopback(port) }))
	}
}

func (l *portLink) closeInside(port int) {
	if listener := l.inward[port]; listener != nil {
		listener.Close()
		delete(l.inward, port)
	}
}

// publish opens a port on the person's loopback for each that a command listens on: the same for those in ownNumbers,
// and otherwise a fresh one. A port stays open until the command ends, so that a server which restarts keeps it.
func (l *portLink) publish(job uint64, ownNumbers []int) (servers []Server) {
	answer, err := l.worker.ask(request{Job: job, Network: &networkRequest{FindsPorts: true}})
	l.mu.Lock()
	defer l.mu.Unlock()
	opened, isRunning := l.outward[job]
	if err != nil || !isRunning {
		return nil
	}
	for _, port := range answer.Ports {
		wantsOwn := slices.Contains(ownNumbers, port)
		if old := opened[port]; (old == nil && len(opened) < maxServers) ||
			(old != nil && wantsOwn && portOf(old) != port) {
			l.open(opened, port, wantsOwn)
		}
		if listener := opened[port]; listener != nil {
			servers = append(servers, Server{Asked: port, Given: portOf(listener)})
		}
	}
	return servers
}

// open opens a port on the person's loopback for one inside, and adds it to opened. The lock is held.
func (l *portLink) open(opened map[int]net.Listener, port int, wantsOwn bool) {
	var listener net.Listener
	if wantsOwn {
		listener, _ = net.Listen("tcp", loopbackAt(port)) // If it is taken, a fresh one serves.
	}
	if listener == nil && opened[port] == nil {
		listener, _ = net.Listen("tcp", loopbackAt(0))
	}
	if listener == nil {
		return
	}
	l.closeOutside(opened[port])
	opened[port] = listener
	go serveEach(listener, forwardTo(func() (net.Conn, error) { return l.worker.dialInside(port) }))
	if portOf(listener) != port { // The address in the reply works in commands too.
		l.listenInside(portOf(listener))
	}
}

// closeOutside closes a port that was opened for a command. It may be nil. The lock is held.
func (l *portLink) closeOutside(listener net.Listener) {
	if listener != nil {
		listener.Close()
		l.closeInside(portOf(listener))
	}
}

// begin and end bracket the life of a command.
func (l *portLink) begin(job uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.outward[job] = map[int]net.Listener{}
}

func (l *portLink) end(job uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, listener := range l.outward[job] {
		l.closeOutside(listener)
	}
	delete(l.outward, job)
}

func (l *portLink) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, port := range slices.Collect(maps.Keys(l.inward)) {
		l.closeInside(port)
	}
}

// A networkRequest asks the worker, which is in the commands' network, for one of three things.
type networkRequest struct {
	// ID is repeated in the answer.
	ID uint64
	// Listen is an address to listen on, and Dial a port to connect to. The answer brings the socket.
	Listen string
	Dial   int
	// FindsPorts asks for those that the request's job listens on.
	FindsPorts bool
}

// answerNetwork carries out a request in the worker.
func (w *worker) answerNetwork(job uint64, r *networkRequest) {
	answer := event{AnswerTo: r.ID}
	var socket io.Closer
	var err error
	switch {
	case r.FindsPorts:
		answer.Ports = (&family{job: job}).ports()
		_ = w.send(answer) // If the bridge is gone, so is this process soon.
		return
	case r.Listen != "":
		socket, err = net.Listen("tcp4", r.Listen)
	default:
		socket, err = dialLoopback(r.Dial)
	}
	var raw syscall.RawConn
	if err == nil {
		defer socket.Close()
		withHandle, _ := socket.(syscall.Conn)
		raw, err = withHandle.SyscallConn()
	}
	if err != nil {
		_ = w.send(event{AnswerTo: r.ID, Failure: err.Error()})
		return
	}
	answer.Files = 1
	_ = raw.Control(func(fd uintptr) { _ = w.send(answer, int(fd)) })
}

// An answer is the worker's to a networkRequest.
type answer struct {
	event
	socket *os.File
}

// ask sends the worker a networkRequest, and waits for its answer.
func (w *workerHandle) ask(r request) (answer, error) {
	answered := make(chan answer, 1)
	w.mu.Lock()
	w.lastAsked++
	r.Network.ID = w.lastAsked
	w.asked[r.Network.ID] = answered
	w.mu.Unlock()
	_ = w.send(r) // If the worker is gone, dead is closed.
	select {
	case a := <-answered:
		if a.Failure != "" || (a.Files > 0 && a.socket == nil) {
			return a, errors.New(cmp.Or(a.Failure, "too many files are open"))
		}
		return a, nil
	case <-w.dead:
		return answer{}, errors.New("the fence's worker was ended")
	}
}

// listenInside returns a listener on an address of the commands' network.
func (w *workerHandle) listenInside(address string) (net.Listener, error) {
	a, err := w.ask(request{Network: &networkRequest{Listen: address}})
	if err != nil {
		return nil, err
	}
	defer a.socket.Close()
	return net.FileListener(a.socket)
}

// dialInside connects to a port of the commands' network.
func (w *workerHandle) dialInside(port int) (net.Conn, error) {
	a, err := w.ask(request{Network: &networkRequest{Dial: port}})
	if err != nil {
		return nil, err
	}
	defer a.socket.Close()
	return net.FileConn(a.socket)
}
