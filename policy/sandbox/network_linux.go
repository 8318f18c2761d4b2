package sandbox

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/intercept"
)

// A sharedNetwork is what the listeners of one worker know of its commands' sockets.
type sharedNetwork = intercept.Network

// newSharedNetwork returns the sharedNetwork of a worker that is about to start.
func (w *workerHandle) newSharedNetwork() *sharedNetwork {
	return &intercept.Network{
		IsShared: w.first.ConnectsForCommands, MayListen: w.policy.AsksForHosts, ProxyPort: w.first.ProxyPort,
		PersonsPorts: func() []int { return w.policy.Hosts().LocalPorts() },
		CallerOf: func(thread int) intercept.Caller {
			if p := w.processOf(thread); p != nil && p.oversight.Network != nil {
				return caller{Gate: p.oversight.Network, worker: w}
			}
			return nil
		},
	}
}

// noteProxyPort tells the listeners of a proxy that was opened after the worker. No command has started yet.
func (w *workerHandle) noteProxyPort(port int) { w.network.ProxyPort = port }

// A caller is a command as a listener's network sees it.
type caller struct {
	Gate
	worker *workerHandle
}

// Refused passes a refusal on, unless the connection would have failed without a fence too.
func (c caller) Refused(e policy.Endpoint, isListening bool) {
	const dnsPort = 53 // It is seldom open for TCP.
	if isListening || e.Host != policy.Localhost || e.Port == dnsPort || isInUse(e.Port) {
		c.Gate.Refused(e, isListening)
	}
}

func (c caller) ExpectProxied(port int) { c.worker.proxy.expect(loopbackAt(port), c.Gate) }

// serversInSharedNetwork returns the servers that a listener has bound for a command.
func (w *workerHandle) serversInSharedNetwork(p *Process) (servers []Server) {
	if !w.first.ConnectsForCommands {
		return nil
	}
	given := w.network.Servers(caller{Gate: p.oversight.Network, worker: w})
	for _, asked := range slices.Sorted(maps.Keys(given)) {
		servers = append(servers, Server{Asked: asked, Given: given[asked]})
	}
	return servers[:min(len(servers), maxServers)]
}

// canConnectForCommands reports whether Landlock can keep commands from binding and connecting by themselves.
func (p *plan) canConnectForCommands() bool { return p.Landlock >= landlockPorts }

// ports returns, in order, the TCP ports that the family's processes listen on.
func (f *family) ports() (ports []int) {
	const addressField, stateField, inodeField, listening = 1, 3, 9, "0A"
	isOwn := map[string]bool{}
	for _, pid := range f.members() {
		folder := fmt.Sprint("/proc/", pid, "/fd/")
		handles, _ := os.ReadDir(folder) // A process may have ended.
		for _, handle := range handles {
			if target, _ := os.Readlink(folder + handle.Name()); strings.HasPrefix(target, "socket:") {
				isOwn[target] = true
			}
		}
	}
	if len(isOwn) == 0 { // Reading the tables takes milliseconds.
		return nil
	}
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(name)
		for line := range strings.Lines(string(table)) {
			fields := strings.Fields(line)
			if len(fields) > inodeField && fields[stateField] == listening && isOwn["socket:["+fields[inodeField]+"]"] {
				_, digits, _ := strings.Cut(fields[addressField], ":")
				port, _ := strconv.ParseUint(digits, 16, 16)
				ports = append(ports, int(port))
			}
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}
