package intercept

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A Network is what the commands of one fence may do with TCP. It is safe for concurrent use.
//
// Under Landlock they share the person's network, and the kernel lets them neither bind nor connect. The Listener does
// both for them, on this machine's own address only. A server gets a fresh port there, which other commands reach under
// the number that it asked for. Under bubblewrap they have a network of their own, and the Listener only looks on.
type Network struct {
	// IsShared says that commands have no network of their own.
	IsShared bool
	// MayListen lets commands start servers in a shared network.
	MayListen bool
	ProxyPort int
	// PersonsPorts returns the ports of this machine that commands may reach, or listen on, under their own numbers.
	PersonsPorts func() []int
	// CallerOf returns the Caller of the command that a thread belongs to, or nil.
	CallerOf func(thread int) Caller

	mu sync.Mutex
	// bindings are the sockets that commands have bound. In a network of their own, only the ports are known.
	bindings []binding
	// registry is an epoll instance that holds those sockets. The kernel drops each when its last handle is closed.
	registry *os.File
}

// A Caller is one command, as the Network sees it.
type Caller interface {
	// Refused tells of an address that it could not connect to, or listen on.
	Refused(e policy.Endpoint, isListening bool)
	// Reached tells of a port of the person's that it has connected to.
	Reached(policy.Endpoint)
	// ExpectProxied says that the connection which comes to the proxy from this port is the command's.
	ExpectProxied(port int)
}

// A binding is a socket with the port that it asked for, and the one that it has.
type binding struct {
	asked, given, family int
	inode                uint64
	// server is set once the socket listens.
	server Caller
}

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// address returns the internet address in a call's second and third arguments, and its family.
func (r *request) address() (address netip.AddrPort, family int, isInternet bool) {
	raw := r.buffer[:unix.SizeofSockaddrInet6]
	size := min(r.readMemory(2, raw), int(int32(r.argument(3))))
	family = int(binary.NativeEndian.Uint16(raw))
	port := binary.BigEndian.Uint16(raw[2:])
	switch {
	case family == unix.AF_INET && size >= unix.SizeofSockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:8])), port), family, true
	case family == unix.AF_INET6 && size >= 24:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:24])).Unmap(), port), family, true
	}
	return netip.AddrPort{}, family, false
}

// isOwn reports whether an address stands for this machine.
func isOwn(address netip.Addr) bool { return address.IsLoopback() || address.IsUnspecified() }

// socket returns this process's own handle on the socket in a call's first argument.
func (r *request) socket() (int, error) {
	const pidfdThread = unix.O_EXCL
	process, err := unix.PidfdOpen(int(r.thread), pidfdThread)
	if errors.Is(err, unix.EINVAL) { // Before Linux 6.9, only a whole process can be named.
		leader, _ := strconv.Atoi(statusField(int(r.thread), "Tgid"))
		process, err = unix.PidfdOpen(leader, 0)
	}
	if err != nil {
		return 0, err
	}
	defer unix.Close(process)
	if !r.isWaiting() {
		return 0, errAnswered
	}
	return unix.PidfdGetfd(process, int(int32(r.argument(1))), 0)
}

// socketAddress returns an address in the form that a socket of a family takes.
func socketAddress(family int, address netip.Addr, port int) unix.Sockaddr {
	if family == unix.AF_INET {
		return &unix.SockaddrInet4{Addr: address.As4(), Port: port}
	}
	return &unix.SockaddrInet6{Addr: address.As16(), Port: port}
}

// localAddress returns the address that a socket is bound to. It is not valid for one of another family.
func localAddress(fd int) netip.AddrPort {
	switch name, _ := unix.Getsockname(fd); name := name.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(name.Addr), uint16(name.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(name.Addr).Unmap(), uint16(name.Port))
	}
	return netip.AddrPort{}
}

// bindTo binds a socket to an address of this machine. One for IPv6 can take that of IPv4 too, so all servers are found
// at the same one.
func bindTo(fd, family int, address netip.Addr, port int) error {
	if family == unix.AF_INET6 && address.Is4() {
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0) // If that fails, so does the binding.
	}
	return unix.Bind(fd, socketAddress(family, address, port))
}

// current returns the bindings whose sockets are still open. The lock is held.
func (n *Network) current() []binding {
	if n.registry != nil {
		held, _ := os.ReadFile(fmt.Sprint("/proc/self/fdinfo/", n.registry.Fd()))
		n.bindings = slices.DeleteFunc(n.bindings, func(b binding) bool {
			return !bytes.Contains(held, fmt.Appendf(nil, " ino:%x ", b.inode))
		})
	}
	return n.bindings
}

// bindFresh binds a socket that asks for a port, and notes it. The lock is held.
func (n *Network) bindFresh(fd, family, asked int) error {
	isTaken := func(b binding) bool { return b.asked == asked && b.family == family }
	if asked != 0 && slices.ContainsFunc(n.current(), isTaken) {
		return unix.EADDRINUSE
	}
	port := 0
	// The same server often binds once for each family, and only one can have the number.
	if slices.Contains(n.PersonsPorts(), asked) &&
		!slices.ContainsFunc(n.bindings, func(b binding) bool { return b.given == asked }) {
		port = asked
	}
	if n.registry == nil {
		epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
		if err != nil {
			return err
		}
		n.registry = os.NewFile(uintptr(epoll), "commands' sockets")
	}
	var stat unix.Stat_t
	if err := errors.Join(bindTo(fd, family, loopback, port), unix.Fstat(fd, &stat)); err != nil {
		return err
	}
	n.bindings = append(
		n.current(),
		binding{asked: asked, given: int(localAddress(fd).Port()), family: family, inode: stat.Ino},
	)
	return unix.EpollCtl(int(n.registry.Fd()), unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{})
}

// makeSocket tells of a socket for the whole network. In a shared one, it is called only for datagrams, which Landlock
// does not judge. Java and the C library need such a socket just to learn about the machine, so they get one that can
// never send, and that hears only this machine.
func makeSocket(r *request) error {
	if r.Network == nil || !r.Network.IsShared {
		return announce(Connect)(r)
	}
	family, flags := int(int32(r.argument(1))), int(int32(r.argument(2)))
	fd, err := unix.Socket(family, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|flags&unix.SOCK_NONBLOCK, unix.IPPROTO_UDP)
	if err != nil {
		return err
	}
	// The kernel shuts a socket with no connection too, though it reports that as an error.
	if err := unix.Shutdown(fd, unix.SHUT_WR); !errors.Is(err, unix.ENOTCONN) || unix.BindToDevice(fd, "lo") != nil {
		unix.Close(fd)
		return unix.EACCES
	}
	return r.giveFile(fd, flags&unix.SOCK_CLOEXEC, false)
}

func bind(r *request) error {
	n := r.Network
	address, family, isInternet := r.address()
	if !isInternet {
		return errGoOn
	}
	port := int(address.Port())
	n.mu.Lock()
	defer n.mu.Unlock()
	caller := n.CallerOf(int(r.thread))
	switch {
	case !n.IsShared:
		if !slices.Contains(n.bindings, binding{asked: port}) {
			n.bindings = append(n.bindings, binding{asked: port})
		}
		return errGoOn
	case caller == nil:
		return unix.EACCES
	case !isOwn(address.Addr()):
		return unix.EADDRNOTAVAIL
	case !n.MayListen:
		caller.Refused(policy.Endpoint{Host: policy.Localhost, Port: port}, true)
		return unix.EACCES
	}
	fd, err := r.socket()
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return n.bindFresh(fd, family, port)
}

// listen never goes on, since the kernel would bind a socket with no address to all of the machine's.
func listen(r *request) error {
	n := r.Network
	fd, err := r.socket()
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	backlog, local := int(int32(r.argument(2))), localAddress(fd)
	if !local.IsValid() {
		return unix.Listen(fd, backlog)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.MayListen {
		return unix.EACCES
	}
	var stat unix.Stat_t
	family, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DOMAIN)
	if err = errors.Join(err, unix.Fstat(fd, &stat)); err == nil && local.Port() == 0 {
		err = n.bindFresh(fd, family, 0)
	}
	at := slices.IndexFunc(n.bindings, func(b binding) bool { return b.inode == stat.Ino })
	if err != nil || at < 0 {
		return errors.Join(err, unix.EINVAL)
	}
	if err := unix.Listen(fd, backlog); err != nil {
		return err
	}
	n.bindings[at].given, n.bindings[at].server = int(localAddress(fd).Port()), n.CallerOf(int(r.thread))
	return nil
}

// Servers returns the ports that a command's servers have, by those that they asked for.
func (n *Network) Servers(of Caller) map[int]int {
	n.mu.Lock()
	defer n.mu.Unlock()
	servers := map[int]int{}
	for _, b := range slices.Backward(n.current()) {
		if b.server == of {
			servers[cmp.Or(b.asked, b.given)] = b.given
		}
	}
	return servers
}

// serverAt returns the port of the command's server that has this one, or asked for it. It returns zero if none does.
func (n *Network) serverAt(port int) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, b := range n.current() {
		if (b.server != nil || !n.IsShared) && (b.asked == port || b.given == port) {
			return max(b.given, 1)
		}
	}
	return 0
}

func connect(r *request) error {
	n := r.Network
	address, family, isInternet := r.address()
	caller := n.CallerOf(int(r.thread))
	if !isInternet || caller == nil {
		return errGoOn
	}
	port := int(address.Port())
	local := policy.Endpoint{Host: policy.Localhost, Port: port}
	target, refusal := netip.AddrPortFrom(loopback, address.Port()), error(nil)
	if !isOwn(address.Addr()) {
		caller.Refused(policy.EndpointAt(address), false)
		refusal = unix.ENETUNREACH
	} else if port != n.ProxyPort {
		switch server := n.serverAt(port); {
		case server != 0:
			target = netip.AddrPortFrom(loopback, uint16(server))
		case slices.Contains(n.PersonsPorts(), port):
			caller.Reached(local)
			if address.Addr() == netip.IPv6Loopback() {
				target = address
			}
		default:
			caller.Refused(local, false)
			refusal = unix.ECONNREFUSED
		}
	}
	switch {
	case !n.IsShared:
		return errGoOn
	case refusal != nil:
		return refusal
	}
	return r.connectTo(family, target, caller)
}

// connectTo connects the command's socket to a port of this machine.
func (r *request) connectTo(family int, target netip.AddrPort, caller Caller) error {
	fd, err := r.socket()
	if err != nil {
		return err
	}
	if localAddress(fd).Port() == 0 {
		err = bindTo(fd, family, target.Addr(), 0)
	}
	if err == nil && int(target.Port()) == r.Network.ProxyPort {
		caller.ExpectProxied(int(localAddress(fd).Port()))
	}
	flags, flagsErr := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err := errors.Join(err, flagsErr); err != nil {
		unix.Close(fd)
		return err
	}
	connect := func() error {
		defer unix.Close(fd)
		return unix.Connect(fd, socketAddress(family, target.Addr(), int(target.Port())))
	}
	if flags&unix.O_NONBLOCK != 0 {
		return connect()
	}
	return r.answerWhenDone(connect) // A server with a full queue makes it wait.
}
