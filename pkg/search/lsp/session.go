package lsp

import (
	"bufio"
	"context"
	"encoding/json"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A Session is a running server. It is for one goroutine at a time.
type Session struct {
	*Server
	// Root is the folder of the project that the server was started in.
	Root string

	*connection
	policy  *policy.Policy
	process *sandbox.Process
	// files has the stamps of the project's files as the server last heard of them, and open the files whose text it
	// has been given. Both are by full path.
	files map[string]nofollow.Stamp
	open  map[string]*document

	// ready is closed once the server has answered initialize. After that, the two fields below do not change.
	ready        chan struct{}
	readyErr     error
	capabilities struct {
		DiagnosticProvider     json.RawMessage
		ExecuteCommandProvider struct{ Commands []string }
	}

	// mu guards the fields below, which the goroutines that read from the server set.
	mu             sync.Mutex
	lastStderrLine string
	// pulls says that the server has registered for requests for diagnostics.
	pulls bool
	// published has the diagnostics that the server has sent, by path. publishedAt is when it last sent any, or was
	// last given new text.
	published   map[string][]Diagnostic
	publishedAt time.Time
	// isLoaded says that a server which reports its status has nothing left to load.
	isLoaded bool
	// trouble is what such a server last said was wrong.
	trouble string
	// checksEnded counts the runs of `cargo check` that rust-analyzer has finished.
	checksEnded int
}

// newSession returns the Session of a server that has just been started, and initializes the server in the background.
func newSession(
	p *policy.Policy, server *Server, root, own string, process *sandbox.Process, files map[string]nofollow.Stamp,
) *Session {
	s := &Session{
		Server:    server,
		Root:      root,
		policy:    p,
		process:   process,
		files:     files,
		open:      map[string]*document{},
		ready:     make(chan struct{}),
		published: map[string][]Diagnostic{},
	}
	s.connection = connect(process.Input, process.Output, s.onMessage)
	go s.readStderr()
	go s.cleanUpAfterExit()
	go s.initialize(own)
	return s
}

// cleanUpAfterExit waits for the server to end, ends what it has started, and closes its streams.
func (s *Session) cleanUpAfterExit() {
	s.process.Wait()
	s.process.Stop()
	s.process.WaitAll()
	s.process.Input.Close()
	<-s.ended
	s.process.Output.Close()
}

// readStderr reads the server's standard error to its end, and keeps the last line that is not part of a stack trace.
func (s *Session) readStderr() {
	defer s.process.Errors.Close()
	lines := bufio.NewReader(s.process.Errors)
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		if trimmed := strings.TrimSpace(string(line)); trimmed != "" && !strings.HasPrefix(trimmed, "at ") {
			s.mu.Lock()
			s.lastStderrLine = trimmed
			s.mu.Unlock()
		}
	}
}

// stderrTail returns the last line that the server has written to standard error, after ": ", or "" if there is none.
func (s *Session) stderrTail() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastStderrLine == "" {
		return ""
	}
	return ": " + reply.Clip(s.lastStderrLine, 300)
}

// initialize does LSP's handshake. It belongs to no call, so a server that is slow to load is ready for a later one.
func (s *Session) initialize(own string) {
	defer close(s.ready)
	var options object
	if s.options != nil {
		options = s.options(s.Root, own)
	}
	result := struct{ Capabilities any }{Capabilities: &s.capabilities}
	s.readyErr = s.call(context.Background(), "initialize", object{
		"processId":             nil,
		"rootUri":               uriOf(s.Root),
		"workspaceFolders":      []object{{"uri": uriOf(s.Root), "name": filepath.Base(s.Root)}},
		"initializationOptions": options,
		"capabilities": object{
			"workspace": object{
				"workspaceEdit": object{"documentChanges": true}, "configuration": s.Handles(".py"),
				"didChangeWatchedFiles": object{"dynamicRegistration": s.reportsStatus},
			},
			"window":       object{"workDoneProgress": s.reportsStatus},
			"experimental": object{"serverStatusNotification": true},
			"textDocument": object{
				"documentSymbol":     object{"hierarchicalDocumentSymbolSupport": true},
				"publishDiagnostics": object{},
				"diagnostic":         object{"dynamicRegistration": true},
			},
		},
	}, &result)
	s.notify("initialized", object{})
}

// awaitReady waits for the handshake to end and the project to load, and returns the handshake's error.
func (s *Session) awaitReady(ctx context.Context) error {
	select {
	case <-s.ready:
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.readyErr != nil || !s.reportsStatus {
		return s.readyErr
	}
	return s.await(ctx, func() bool { return s.isLoaded })
}

// await waits until what the server has sent meets a condition, which is called with s.mu held.
func (s *Session) await(ctx context.Context, isMet func() bool) error {
	const pollInterval = 10 * time.Millisecond
	for {
		s.mu.Lock()
		isOver := isMet()
		s.mu.Unlock()
		if isOver {
			return nil
		}
		select {
		case <-time.After(pollInterval):
		case <-s.ended:
			return errEnded
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// onMessage handles a notification or a request from the server, and returns the result for a request.
func (s *Session) onMessage(method string, params json.RawMessage) any {
	var p struct {
		URI           string
		Diagnostics   []Diagnostic
		Items         []struct{ Section string }
		Registrations []struct{ Method string }
		Quiescent     bool
		Message       string
		Token         string
		Value         struct{ Kind string }
	}
	_ = json.Unmarshal(params, &p) // What a message lacks stays empty.
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, registered := range p.Registrations {
		s.pulls = s.pulls || registered.Method == "textDocument/diagnostic"
	}
	switch method {
	case "textDocument/publishDiagnostics":
		s.published[pathOf(p.URI)] = p.Diagnostics
		s.publishedAt = time.Now()
	case "experimental/serverStatus":
		s.isLoaded, s.trouble = p.Quiescent, p.Message
	case "$/progress":
		if strings.Contains(p.Token, "flycheck") && p.Value.Kind == "end" {
			s.checksEnded, s.publishedAt = s.checksEnded+1, time.Now()
		}
	case "workspace/configuration":
		settings := make([]any, len(p.Items))
		for i, item := range p.Items {
			settings[i] = settingsFor(item.Section, s.Root)
		}
		return settings
	}
	return nil
}

// uriOf returns the file URI of a full path.
func uriOf(path string) string {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	return uri.String()
}

// pathOf returns the path in a file URI, or "" for any other URI.
func pathOf(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" {
		return ""
	}
	path := parsed.Path
	if runtime.GOOS == "windows" && len(path) > 2 && path[2] == ':' {
		path = strings.ToUpper(path[1:2]) + path[2:] // This turns /c:/x into C:/x.
	}
	return filepath.Clean(path)
}
