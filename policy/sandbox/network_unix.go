//go:build unix

package sandbox

import (
	"net"
	"time"
)

// openNetwork gives a worker's commands their proxy and their ports, as far as its plan has those. A proxy in the
// person's network is opened before the worker starts, since Seatbelt's rules name its port.
func (l *launcher) openNetwork(w *workerHandle) error {
	w.proxy = l.sharedProxy
	if !w.first.HasProxy || !w.first.hasOwnNetwork() {
		return nil
	}
	listener, err := w.listenInside("0.0.0.0:0")
	if err != nil {
		return err
	}
	w.proxy = newProxy(listener, w.first)
	w.noteProxyPort(w.proxy.port)
	w.ports = &portLink{worker: w, inward: map[int]net.Listener{}, outward: map[uint64]map[int]net.Listener{}}
	go func() {
		<-w.dead
		listener.Close()
		w.ports.close()
	}()
	return nil
}

// openSharedProxy opens the proxy of commands that have no network of their own.
func (l *launcher) openSharedProxy(first *plan) error {
	l.sharedProxy = nil
	if !first.HasProxy || first.hasOwnNetwork() {
		return nil
	}
	listener, err := net.Listen("tcp", loopbackAt(0))
	if err == nil {
		l.sharedProxy = newProxy(listener, first)
		first.ProxyPort = l.sharedProxy.port
	}
	return err
}

func (l *launcher) closeSharedProxy() {
	if l.sharedProxy != nil {
		l.sharedProxy.listener.Close()
	}
}

// connect gives a command that is about to start its way to the network. It returns the function that ends that.
func (w *workerHandle) connect(job uint64, command *Command, p *Process) (disconnect func()) {
	if w.proxy == nil || p.oversight.Network == nil {
		return func() {}
	}
	personsPorts := func() []int { return w.policy.Hosts().LocalPorts() }
	address, key := w.proxy.admit(job, p.oversight.Network)
	command.Env = overrideEnv(command.Env, proxyVariables(address, w.first, personsPorts(), command.Env))
	if w.ports == nil || !w.policy.AsksForHosts {
		p.servers = func() []Server { return w.serversInSharedNetwork(p) }
		return func() { w.proxy.expect(key, nil) }
	}
	w.ports.begin(job)
	w.ports.followPersonsPorts(personsPorts())
	p.servers = func() []Server { return w.ports.publish(job, personsPorts()) }
	// The person may open a port that they have listed before any reply has named it.
	const interval = 500 * time.Millisecond
	var follow func()
	follow = func() {
		if !w.ports.isRunning(job) {
			return
		}
		if ports := personsPorts(); ports != nil {
			w.ports.followPersonsPorts(ports)
			w.ports.publish(job, ports)
		}
		time.AfterFunc(interval, follow)
	}
	first := time.AfterFunc(interval, follow)
	return func() {
		first.Stop()
		w.proxy.expect(key, nil)
		w.ports.end(job)
	}
}

func (l *portLink) isRunning(job uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.outward[job] != nil
}

// hasOwnNetwork reports whether commands are in a network that has only themselves.
func (p *plan) hasOwnNetwork() bool { return p.Mechanism == Bubblewrap && !p.Network }
