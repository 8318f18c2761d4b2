package plugins

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/upstream"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/supervise"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// maxStderrShown is how many bytes of a server's stderr go into the reason for its end.
const maxStderrShown = 2000

// A server is a plugin that is an MCP server, local or remote.
type server struct {
	spec
	*upstream.Server
	pins pins
	run  *serverRun
	// isOpenWorld says that it can reach beyond this machine.
	isOpenWorld bool
	// isReadOnly says that its fence lets it change nothing.
	isReadOnly bool
}

// openServer starts or connects to the server that s declares, and returns it with the function that ends it.
func (h *Host) openServer(s spec) (_ *server, closeServer func(), err error) {
	for _, glob := range slices.Concat(s.Allow, s.Deny) {
		if !doublestar.ValidatePattern(glob) {
			return nil, nil, fmt.Errorf("%q is not a name or a glob", glob)
		}
	}
	srv := &server{spec: s, pins: pins{approvals: h.approvals, home: h.env.Policy.Home, plugin: s.Name}}
	options := upstream.Options{Name: "plugin " + s.Name, Log: h.env.Log, OnNotification: h.onNotification}
	if s.URL != "" {
		options.Dial, err = dialRemote(s)
		if err != nil {
			return nil, nil, err
		}
		srv.isOpenWorld = true
		srv.Server = upstream.Keep(options)
		return srv, srv.Close, nil
	}

	p, err := h.newProgram(s)
	if err != nil {
		return nil, nil, err
	}
	srv.run = &serverRun{}
	options.Dial = p.dial(s.Command[1:], srv.run)
	srv.isOpenWorld = p.isOpenWorld()
	srv.isReadOnly = p.isReadOnly()
	srv.Server = upstream.Keep(options)
	return srv, func() {
		srv.Close()
		p.fence.Close()
	}, nil
}

// onNotification wakes the host when a server's tools have changed.
func (h *Host) onNotification(method string) {
	if method == mcp.MethodNotificationToolsListChanged {
		h.wake()
	}
}

// dialRemote returns the Dial for a plugin's URL, with the token in the variable that it names.
func dialRemote(s spec) (upstream.Dial, error) {
	token := os.Getenv(s.TokenEnv)
	if s.TokenEnv != "" && token == "" {
		return nil, fmt.Errorf("its token's variable %s is not set", s.TokenEnv)
	}
	return upstream.Remote(s.URL, token)
}

// dial returns the Dial that starts the program as a server, with these arguments.
func (p *program) dial(args []string, current *serverRun) upstream.Dial {
	return func(onMessage func(string), onLost func(error)) (upstream.Wire, error) {
		argv := make([]string, len(args))
		for i, arg := range args {
			argv[i] = expandHome(arg)
		}
		// A snapshot is taken before each call, since one from the start would show the person's own work.
		command := sandbox.Command{Argv: argv, Input: true, SplitErrors: true}
		process, err := p.start(context.Background(), command, supervise.Reach{ChangesNothing: true})
		if err != nil {
			return nil, err
		}
		current.set(process)
		return serverProcess(process, current).Wire(onMessage, onLost), nil
	}
}

// serverProcess returns a fenced process as upstream takes it. The reason for its end includes the end of its stderr.
func serverProcess(process *supervise.Run, current *serverRun) upstream.Process {
	var stderrTail reply.Tail
	var reading sync.WaitGroup
	reading.Go(func() {
		_, _ = io.Copy(&stderrTail, process.Errors)
		process.Errors.Close()
	})
	wait := func() error {
		exit := waitAndKillRest(process.Process)
		current.finish(process)
		reading.Wait()
		return fmt.Errorf("%w: %s", exitError(exit), reply.Clip(strings.TrimSpace(stderrTail.String()), maxStderrShown))
	}
	return upstream.Process{Input: process.Input, Output: process.Output, Wait: wait, Kill: process.Kill}
}
