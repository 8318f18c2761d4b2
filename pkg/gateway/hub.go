// Package gateway offers bridges and plugins as one MCP server, on stdio or over HTTP.
//
// Start at ServeStdio or ServeHTTP. Each opens a hub, which starts the bridges as children when they are needed, and
// passes calls on. The hub checks nothing itself: each child has the policy, and writes the audit chain. Connect goes
// the other way, and makes a remote server a stdio one.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/upstream"
	"github.com/drawbridge-mcp/drawbridge/pkg/meaning"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const (
	// startTimeout is the longest that a child that hangs keeps the others from a client.
	startTimeout = 10 * time.Second
	// auditName stands for the bridge in the gateway's own entries on the audit chain.
	auditName = "gateway"
)

// The children that hold something in memory for their client, beside the shell's working folder, which is restored.
const (
	appChild     = "app"     // the window that was last used
	pluginsChild = "plugins" // whatever other people's servers hold
)

// A Child is a bridge, or the host of the plugins. Its Name is as --bridges takes it.
type Child struct {
	Name, Path string
	// env has further variables for it.
	env []string
}

// Options say what a gateway serves.
type Options struct {
	// Home is the state folder.
	Home string
	// ModelFolder has the embedding model, if that is installed.
	ModelFolder string
	// Children are in order of precedence: of two tools with one name, the earlier child's is offered.
	Children []Child
	// Flags go to each child.
	Flags []string
	// Lazy lists only find_tools and call_tool, through which the client reaches the children's tools.
	Lazy bool
	Log  *slog.Logger
}

// A hub is one set of children, and the server in front of them.
type hub struct {
	Options
	protocol *server.MCPServer
	audit    *audit.Log
	isHTTP   bool
	children []*child
	// stopWatching ends wakeOnChanges.
	stopWatching context.CancelFunc
	// descriptions has the meaning of each tool, for find_tools.
	descriptions *meaning.List
	ready        chan struct{} // closed once the children have started, or startTimeout has passed
	// lender is the context of the client that lends its model, or nil.
	lender atomic.Pointer[context.Context]

	mu sync.Mutex
	// offered is the JSON of each list as it was last registered.
	offered map[mcp.MCPMethod]string
	routes  map[string]route // by the tool's name
}

// ServeStdio serves one client until it goes.
func ServeStdio(options Options) error {
	h := openHub(options, "")
	defer h.close()
	return bridge.ServeStdio(h.protocol, options.Log)
}

// openHub returns once it is known what the children offer. tokenName is that of the HTTP token that the hub
// serves, and empty on stdio.
func openHub(options Options, tokenName string) *hub {
	h := &hub{
		Options:      options,
		audit:        audit.OpenForToken(options.Home, tokenName),
		descriptions: meaning.NewList(meaning.New(options.ModelFolder)),
		isHTTP:       tokenName != "",
		ready:        make(chan struct{}),
		offered:      map[mcp.MCPMethod]string{},
	}
	hooks := &server.Hooks{}
	bridge.RecordUnknownTools(hooks, auditName, h.audit)
	h.addListHooks(hooks)
	var names []string
	for _, child := range h.Children {
		names = append(names, child.Name)
	}
	h.protocol = server.NewMCPServer(
		"drawbridge",
		version.Version,
		server.WithHooks(hooks),
		server.WithInstructions(catalog.Instructions(names...)),
		server.WithRecovery(),
		server.WithLogging(),
		server.WithToolCapabilities(!h.Lazy),
		server.WithPromptCapabilities(true),
		server.WithResourceCapabilities(false, true),
	)
	h.protocol.AddNotificationHandler("notifications/initialized", h.noteHandshake)
	if h.Lazy {
		h.offerLazily()
	}
	h.startChildren(tokenName)
	h.declareExtensions()
	close(h.ready)
	h.updateTools()
	ctx, stop := context.WithCancel(context.Background())
	h.stopWatching = stop
	go h.wakeOnChanges(ctx)
	return h
}

// startChildren prepares all children at once, and waits up to startTimeout for those that must run.
func (h *hub) startChildren(tokenName string) {
	flags := h.Flags
	if h.Lazy { // A client that has allowed call_tool once confirms no tool.
		flags = append(slices.Clone(flags), "--approvals=person")
	}
	h.children = make([]*child, len(h.Children))
	var starting sync.WaitGroup
	for i, program := range h.Children {
		options := upstream.Options{
			Name:               program.Name,
			Dial:               dialChild(program, flags, tokenName),
			Log:                h.Log,
			ListMeta:           upstream.Object{bridge.UnlistedKey: true},
			RefuseAfterRestart: program.Name == appChild,
			OnNotification:     h.onNotification,
		}
		if program.Name == relayChild {
			options.OnRequest = h.sample
		}
		starting.Go(func() { h.children[i] = openChild(h.Home, program, flags, options) })
	}
	starting.Wait()
}

// declareExtensions makes the children's extensions of MCP the gateway's own.
func (h *hub) declareExtensions() {
	extensions := map[string]any{}
	for _, child := range h.children {
		listing, _ := child.Listing()
		for name, extension := range listing.Capabilities.Get("extensions").Map() {
			extensions[name] = extension.Value()
		}
	}
	if len(extensions) > 0 {
		server.WithExtensions(extensions)(h.protocol)
	}
}

// onNotification passes on a child's news that one of its lists has changed, once the hub is ready.
func (h *hub) onNotification(method string) {
	select {
	case <-h.ready:
	default:
		return
	}
	switch method {
	case mcp.MethodNotificationToolsListChanged:
		h.updateTools()
		h.lendModel()
	case mcp.MethodNotificationPromptsListChanged, mcp.MethodNotificationResourcesListChanged:
		h.protocol.SendNotificationToAllClients(method, nil)
	}
}

// close stops the children, and syncs the audit chain.
func (h *hub) close() {
	h.stopWatching()
	var closing sync.WaitGroup
	for _, child := range h.children {
		closing.Go(child.Close)
	}
	closing.Wait()
	if err := h.audit.Sync(); err != nil {
		h.Log.Error("the audit chain could not be synced", "error", err)
	}
}

// dialChild returns the Dial that starts a child's program.
func dialChild(child Child, flags []string, tokenName string) upstream.Dial {
	return func(onMessage func(string), onLost func(error)) (upstream.Wire, error) {
		// Wait would close a StdoutPipe before the last reply has been read.
		output, stdout, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer stdout.Close()
		cmd := exec.Command(child.Path, flags...)
		cmd.Stdout = stdout
		cmd.Stderr = os.Stderr
		cmd.Env = slices.Concat(os.Environ(), child.env, []string{audit.TokenVariable + "=" + tokenName})
		input, err := cmd.StdinPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			return nil, errors.Join(err, output.Close())
		}
		kill := func() { _ = cmd.Process.Kill() }
		process := upstream.Process{Input: input, Output: output, Wait: cmd.Wait, Kill: kill}
		return process.Wire(onMessage, onLost), nil
	}
}
