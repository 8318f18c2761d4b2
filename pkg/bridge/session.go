package bridge

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"
)

// A session is what mcp-go knows of the client, and the way to send the client a request. Its exported methods are
// those that mcp-go asks for, whose own stdio session is not exported. It is safe for concurrent use.
type session struct {
	notifications chan mcp.JSONRPCNotification
	out           *output

	lastAsked atomic.Int64
	asked     sync.Map // a channel for the response to each request to the client, by the request's id

	initialized  atomic.Bool
	info         guarded[mcp.Implementation]
	capabilities guarded[mcp.ClientCapabilities]
}

var _ server.SessionWithClientInfo = (*session)(nil)

// A guarded is a value that is safe for concurrent use.
type guarded[T any] struct {
	mu    sync.Mutex
	value T
}

func (g *guarded[T]) get() T {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.value
}

func (g *guarded[T]) set(value T) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.value = value
}

func newSession() *session {
	const maxQueued = 16
	return &session{notifications: make(chan mcp.JSONRPCNotification, maxQueued)}
}

func (s *session) SessionID() string { return "stdio" }

func (s *session) NotificationChannel() chan<- mcp.JSONRPCNotification { return s.notifications }

func (s *session) Initialize()       { s.initialized.Store(true) }
func (s *session) Initialized() bool { return s.initialized.Load() }

func (s *session) SetClientInfo(info mcp.Implementation) { s.info.set(info) }
func (s *session) GetClientInfo() mcp.Implementation     { return s.info.get() }

func (s *session) SetClientCapabilities(c mcp.ClientCapabilities) { s.capabilities.set(c) }
func (s *session) GetClientCapabilities() mcp.ClientCapabilities  { return s.capabilities.get() }

// SetLogLevel does nothing: the gateway declares logging, but sends no log message.
func (s *session) SetLogLevel(mcp.LoggingLevel)  {}
func (s *session) GetLogLevel() mcp.LoggingLevel { return mcp.LoggingLevelError }

// RequestElicitation lets mcp-go put the question in a result to a client that takes only requests.
func (s *session) RequestElicitation(ctx context.Context, r mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	return &mcp.ElicitationResult{ElicitationResponse: s.elicit(ctx, r.Params)}, nil
}

// elicit shows the person a form and returns the response, which is a cancellation if the client fails or ctx ends.
func (s *session) elicit(ctx context.Context, form mcp.ElicitationParams) mcp.ElicitationResponse {
	result := s.ask(ctx, mcp.MethodElicitationCreate, form)
	response := mcp.ElicitationResponse{Action: mcp.ElicitationResponseActionCancel}
	_ = json.Unmarshal([]byte(result.Raw), &response)
	return response
}

// ask sends the client a request and returns the result, which does not exist if the client fails or ctx ends.
func (s *session) ask(ctx context.Context, method mcp.MCPMethod, params any) gjson.Result {
	id := fmt.Sprint("ask-", s.lastAsked.Add(1))
	answered := make(chan []byte, 1)
	s.asked.Store(id, answered)
	defer s.asked.Delete(id)
	s.out.postMessage(map[string]any{"jsonrpc": mcp.JSONRPC_VERSION, "id": id, "method": method, "params": params})
	select {
	case message := <-answered:
		return gjson.GetBytes(message, "result")
	case <-ctx.Done():
		return gjson.Result{}
	}
}

// deliverResponse hands a message to the ask that waits for it, and reports whether there was one.
func (s *session) deliverResponse(message []byte) bool {
	answered, found := s.asked.LoadAndDelete(gjson.GetBytes(message, "id").Str)
	if found {
		answered.(chan []byte) <- message
	}
	return found
}
