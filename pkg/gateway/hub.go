// Package gateway offers bridges and plugins as one MCP server, on stdio or over HTTP.
//
// A hub starts them as children and passes calls on. It checks nothing itself: each child has the policy, and writes the audit chain.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/upstream"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// One child that hangs keeps the others from a client no longer than this.
const startPatience = 10 * time.Second

// The children that hold something in memory for their client, beside the shell's working folder, which is restored.
const (
	appChild     = "app"     // the window that was last used
	pluginsChild = "plugins" // whatever other people's servers hold
)

// A Child is a bridge, or the host of the plugins. Its Name is as --bridges takes it.
type Child struct{ Name, Path string }

// Options say what is served.
type Options struct {
	Home string
	// Of two tools of one name, the earlier child's is offered.
	Children []Child
	// Flags go to each child.
	Flags []string
	Lazy  bool
	Log   *slog.Logger
}

// A hub is one set of children, and the server in front of them.
type hub struct {
	Options
	protocol *server.MCPServer
	audit    *audit.Log
	isHTTP   bool
	children []*upstream.Server
	ready    chan struct{}

	mu sync.Mutex
	// offered is the JSON of each list as it was last registered.
	offered map[mcp.MCPMethod]string
	routes  map[string]route
}

// ServeStdio serves one client until it goes.
func ServeStdio(o Options) error {
	h := openHub(o, "")
	defer h.close()
	return bridge.ServeStdio(h.protocol, o.Log)
}

// openHub returns when the children have started. A token's name says that it is served over HTTP.
func openHub(o Options, token string) *hub {
	h := &hub{
		Options: o,
		audit:   audit.For(o.Home, token),
		isHTTP:  token != "",
		ready:   make(chan struct{}),
		offered: map[mcp.MCPMethod]string{},
	}
	hooks := &server.Hooks{}
	bridge.RecordUnknownTools(hooks, "gateway", h.audit)
	h.addListHooks(hooks)
	h.protocol = server.NewMCPServer(
		"drawbridge",
		version.Version,
		server.WithHooks(hooks),
		server.WithRecovery(),
		server.WithLogging(),
		server.WithToolCapabilities(
			!o.Lazy,
		),
		server.WithPromptCapabilities(true),
		server.WithResourceCapabilities(false, true),
	)
	flags := o.Flags
	if o.Lazy { // a client that has allowed call_tool once confirms no tool
		flags = append(slices.Clone(flags), "--approvals=person")
		h.offerLazily()
	}
	for _, child := range o.Children {
		h.children = append(h.children, upstream.Keep(upstream.Options{
			Name: child.Name, Log: o.Log, ListMeta: upstream.Object{bridge.UnlistedKey: true}, Notified: h.notified,
			Dial: dialChild(child.Path, flags, token), RefuseAfterRestart: child.Name == appChild,
		}))
	}
	patience, cancel := context.WithTimeout(context.Background(), startPatience)
	defer cancel()
	extensions := map[string]any{}
	for _, child := range h.children {
		select {
		case <-child.Settled():
		case <-patience.Done():
		}
		listing, _ := child.Listing()
		for name, extension := range listing.Capabilities.Get("extensions").Map() {
			extensions[name] = extension.Value()
		}
	}
	if len(extensions) > 0 {
		server.WithExtensions(extensions)(h.protocol)
	}
	close(h.ready)
	h.updateTools()
	return h
}

func (h *hub) notified(method string) {
	select {
	case <-h.ready:
	default:
		return
	}
	switch method {
	case mcp.MethodNotificationToolsListChanged:
		h.updateTools()
	case mcp.MethodNotificationPromptsListChanged, mcp.MethodNotificationResourcesListChanged:
		h.protocol.SendNotificationToAllClients(method, nil)
	}
}

func (h *hub) close() {
	var each sync.WaitGroup
	for _, child := range h.children {
		each.Go(child.Close)
	}
	each.Wait()
	if err := h.audit.Sync(); err != nil {
		h.Log.Error("the audit chain could not be synced", "error", err)
	}
}

// dialChild does not use StdoutPipe, which Wait would close before the last reply has been read.
func dialChild(path string, flags []string, token string) upstream.Dial {
	return func(hear func(string), lost func(error)) (upstream.Wire, error) {
		cmd := exec.Command(path, flags...)
		output, stdout, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer stdout.Close()
		cmd.Stdout, cmd.Stderr, cmd.Env = stdout, os.Stderr, append(os.Environ(), audit.TokenVariable+"="+token)
		input, err := cmd.StdinPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			return nil, errors.Join(err, output.Close())
		}
		return upstream.Process{
			Input:  input,
			Output: output,
			Wait:   cmd.Wait,
			Kill:   func() { _ = cmd.Process.Kill() },
		}.Wire(
			hear,
			lost,
		), nil
	}
}
