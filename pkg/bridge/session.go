package bridge

import (
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// A session is what mcp-go knows of the client. Its own stdio session is not exported.
type session struct {
	notifications chan mcp.JSONRPCNotification
	out           *output

	lastAsked atomic.Int64
	asked     sync.Map // a channel for the response, by the request's id

	mu           sync.Mutex
	initialized  bool
	info         mcp.Implementation
	capabilities mcp.ClientCapabilities
}

var _ server.SessionWithClientInfo = (*session)(nil)

func newSession() *session {
	const queued = 16
	return &session{notifications: make(chan mcp.JSONRPCNotification, queued)}
}

func (s *session) SessionID() string { return "stdio" }

func (s *session) NotificationChannel() chan<- mcp.JSONRPCNotification { return s.notifications }

func (s *session) Initialize()       { store(s, &s.initialized, true) }
func (s *session) Initialized() bool { return load(s, &s.initialized) }

func (s *session) SetClientInfo(info mcp.Implementation) { store(s, &s.info, info) }
func (s *session) GetClientInfo() mcp.Implementation     { return load(s, &s.info) }

func (s *session) SetClientCapabilities(can mcp.ClientCapabilities) { store(s, &s.capabilities, can) }
func (s *session) GetClientCapabilities() mcp.ClientCapabilities    { return load(s, &s.capabilities) }

func store[T any](s *session, field *T, value T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*field = value
}

func load[T any](s *session, field *T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return *field
}
