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

// ask gives the result of a request to the client, or none if the client fails or ctx ends.
func (s *session) ask(ctx context.Context, method mcp.MCPMethod, params any) gjson.Result {
	id, answered := fmt.Sprint("ask-", s.lastAsked.Add(1)), make(chan []byte, 1)
	s.asked.Store(id, answered)
	defer s.asked.Delete(id)
	s.out.tell(map[string]any{"jsonrpc": mcp.JSONRPC_VERSION, "id": id, "method": method, "params": params})
	select {
	case message := <-answered:
		return gjson.GetBytes(message, "result")
	case <-ctx.Done():
		return gjson.Result{}
	}
}

// hear takes the client's response to ask, and reports whether the message was one.
func (s *session) hear(message []byte) bool {
	waiting, _ := s.asked.LoadAndDelete(gjson.GetBytes(message, "id").Str)
	answered, found := waiting.(chan []byte)
	if found {
		answered <- message
	}
	return found
}

// RequestElicitation lets mcp-go put the question in a result to a client that takes only requests.
func (s *session) RequestElicitation(
	ctx context.Context,
	request mcp.ElicitationRequest,
) (*mcp.ElicitationResult, error) {
	return &mcp.ElicitationResult{ElicitationResponse: s.elicit(ctx, request.Params)}, nil
}

// elicit gives a cancellation if the client fails or ctx ends.
func (s *session) elicit(ctx context.Context, form mcp.ElicitationParams) mcp.ElicitationResponse {
	response := mcp.ElicitationResponse{Action: mcp.ElicitationResponseActionCancel}
	_ = json.Unmarshal([]byte(s.ask(ctx, mcp.MethodElicitationCreate, form).Raw), &response)
	return response
}

// SetLogLevel is for a server that declares logging. None sends any.
func (s *session) SetLogLevel(mcp.LoggingLevel)  {}
func (s *session) GetLogLevel() mcp.LoggingLevel { return mcp.LoggingLevelError }
