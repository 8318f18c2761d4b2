package sandbox

import (
	"net"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/intercept"
)

// Oversight is who decides on what a command does beyond what the kernel's rules settle.
type Oversight struct {
	// Files decides on changes in the allowed folders, if the fence Listens. Without it, nothing is kept.
	Files intercept.Supervisor
	// Network takes the connections to the proxy. Without it, the command is given none.
	Network Gate
}

// A Gate is a command's way to the network.
type Gate interface {
	// Serve answers a connection to the proxy, and closes it. start is what has been read from that already.
	Serve(conn net.Conn, start []byte)
	// Refused tells of an address that the command could not reach by itself, or listen on.
	Refused(e policy.Endpoint, isListening bool)
	// Reached tells of a port of the person's that the command has connected to.
	Reached(policy.Endpoint)
}

// A Server is a port on which a command listens.
type Server struct {
	// Asked is the port that the command asked for, and Given the one on the person's loopback.
	Asked, Given int
}

// Servers returns the command's servers that the person can reach, by their ports. Where commands have a network of
// their own, it first opens a port for each.
func (p *Process) Servers() []Server {
	if p.servers == nil {
		return nil
	}
	return p.servers()
}
