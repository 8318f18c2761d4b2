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
	Root string

	*connection
	policy  *policy.Policy
	process *sandbox.Process
	files   map[string]nofollow.Stamp
	open    map[string]*document

	ready    chan struct{}
	readyErr error
	can      struct {
		DiagnosticProvider     json.RawMessage
		ExecuteCommandProvider struct{ Commands []string }
	}

	mu          sync.Mutex
	lastError   string
	pulls       bool
	published   map[string][]Diagnostic
	publishedAt time.Time
}

func newSession(
	p *policy.Policy,
	server *Server,
	root string,
	process *sandbox.Process,
	files map[string]nofollow.Stamp,
) *Session {
	s := &Session{
		Server: server, Root: root, policy: p, process: process, files: files, open: map[string]*document{},
		ready: make(chan struct{}), published: map[string][]Diagnostic{},
	}
	s.connection = connect(process.Input, process.Output, s.hear)
	go s.keepLastError()
	go func() {
		process.Wait()
		process.Stop()
		process.WaitAll()
		process.Input.Close()
		<-s.ended
		process.Output.Close()
	}()
	go s.initialize()
	return s
}

func (s *Session) keepLastError() {
	defer s.process.Errors.Close()
	for lines := bufio.NewReader(s.process.Errors); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		if trimmed := strings.TrimSpace(string(line)); trimmed != "" && !strings.HasPrefix(trimmed, "at ") {
			s.mu.Lock()
			s.lastError = trimmed
			s.mu.Unlock()
		}
	}
}

func (s *Session) lastWords() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastError == "" {
		return ""
	}
	return ": " + reply.Clip(s.lastError, 300)
}

// initialize belongs to no call, so a server that is slow to load is ready for a later one.
func (s *Session) initialize() {
	defer close(s.ready)
	result := struct{ Capabilities any }{&s.can}
	s.readyErr = s.call(context.Background(), "initialize", object{
		"processId":             nil,
		"rootUri":               uriOf(s.Root),
		"workspaceFolders":      []object{{"uri": uriOf(s.Root), "name": filepath.Base(s.Root)}},
		"initializationOptions": s.options,
		"capabilities": object{
			"workspace": object{"workspaceEdit": object{"documentChanges": true}},
			"textDocument": object{
				"documentSymbol": object{
					"hierarchicalDocumentSymbolSupport": true,
				},
				"publishDiagnostics": object{},
				"diagnostic":         object{"dynamicRegistration": true},
			},
		},
	}, &result)
	s.notify("initialized", object{})
}

func (s *Session) awaitReady(ctx context.Context) error {
	select {
	case <-s.ready:
		return s.readyErr
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Session) hear(method string, params json.RawMessage) any {
	var p struct {
		URI           string
		Diagnostics   []Diagnostic
		Items         []any
		Registrations []struct{ Method string }
	}
	_ = json.Unmarshal(params, &p) // what it lacks stays empty
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, registered := range p.Registrations {
		s.pulls = s.pulls || registered.Method == "textDocument/diagnostic"
	}
	switch method {
	case "textDocument/publishDiagnostics":
		s.published[pathOf(p.URI)], s.publishedAt = p.Diagnostics, time.Now()
	case "workspace/configuration":
		return make([]any, len(p.Items))
	}
	return nil
}

func uriOf(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// pathOf gives "" for what is not a file.
func pathOf(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" {
		return ""
	}
	path := parsed.Path
	if runtime.GOOS == "windows" && len(path) > 2 && path[2] == ':' {
		path = strings.ToUpper(path[1:2]) + path[2:]
	}
	return filepath.Clean(path)
}
