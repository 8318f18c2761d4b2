package plugins

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/signin"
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
	late *lateCalls
	// program and run are nil for a remote server.
	program *program
	run     *serverRun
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
	srv := &server{spec: s, late: h.late, pins: h.pinsOf(s.Name)}
	options := upstream.Options{Name: "plugin " + s.Name, Log: h.env.Log, OnNotification: h.onNotification}
	if s.URL != "" {
		options.Dial, err = h.dialRemote(s)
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
	srv.program, srv.run = p, &serverRun{}
	options.Dial = p.dial(s.Command[1:], srv.run, h.allowsHost)
	srv.isOpenWorld = p.isOpenWorld()
	srv.isReadOnly = p.isReadOnly()
	srv.Server = upstream.Keep(options)
	return srv, func() {
		srv.Close()
		p.fence.Close()
	}, nil
}

// onNotification wakes the host when a server's tools have changed, and passes on other changes of its lists.
func (h *Host) onNotification(method string) {
	switch method {
	case mcp.MethodNotificationToolsListChanged:
		h.wake()
	case mcp.MethodNotificationPromptsListChanged, mcp.MethodNotificationResourcesListChanged:
		h.listsChanged()
	}
}

// whyDown adds what the fence has done to the reason for which a server is not running, which may be nil.
func (s *server) whyDown(reason error) error {
	if reason == nil {
		return nil
	}
	_, err := withLines(bridge.Reply{}, s.program.withHint(reason), s.run.obstacles())
	return err
}

// awaitStart returns when the server has started or failed, when it waits for the person, or when ctx ends.
func (s *server) awaitStart(ctx context.Context) {
	for ticks := time.Tick(100 * time.Millisecond); s.run.waiting() == ""; {
		select {
		case <-ticks:
		case <-s.Settled():
			return
		case <-ctx.Done():
			return
		}
	}
}

// dialRemote returns the Dial for a plugin's URL, with the token in the variable that it names.
func (h *Host) dialRemote(s spec) (upstream.Dial, error) {
	token := os.Getenv(s.TokenEnv)
	if s.TokenEnv != "" && token == "" {
		return nil, fmt.Errorf("its token's variable %s is not set", s.TokenEnv)
	}
	return upstream.Remote(
		s.URL,
		upstream.Credentials{Token: token, Headers: s.Headers, Logins: signin.In(h.env.Policy.Home)},
	)
}

// dial returns the Dial that starts the program as a server, with these arguments. allowsHost is as in
// supervise.Command.
func (p *program) dial(args []string, current *serverRun, allowsHost func(string) bool) upstream.Dial {
	return func(onMessage func(string), onLost func(error)) (upstream.Wire, error) {
		argv := make([]string, len(args))
		for i, arg := range args {
			argv[i] = expandHome(arg)
		}
		// A snapshot is taken before each call, since one from the start would show the person's own work.
		command := supervise.Command{
			Command: sandbox.Command{Argv: argv, Input: true, SplitErrors: true}, AllowsHost: allowsHost,
		}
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
