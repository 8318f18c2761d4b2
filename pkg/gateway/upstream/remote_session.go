package upstream

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/rpc"
)

// codeUnknownSession is the error with which servers on the official SDK answer a session that they do not know.
const codeUnknownSession = -32000

// A session is the connection to a remote server that one handshake has opened.
type session struct {
	transport.Interface
	// isStale says that the next request needs a new session.
	isStale atomic.Bool
	// lost is closed when the one stream on which an SSE server answers has ended. It is nil for other servers.
	lost chan struct{}
}

// send returns the response to a request, and gives up if the session is lost.
func (s *session) send(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-s.lost:
			cancel()
		case <-ctx.Done():
		}
	}()
	return s.SendRequest(ctx, request)
}

// suggestsStaleSession reports whether the outcome of a request may mean that the server has forgotten the session.
func suggestsStaleSession(ctx context.Context, response *transport.JSONRPCResponse, err error) bool {
	if err != nil {
		return ctx.Err() == nil
	}
	return response.Error != nil && response.Error.Code == codeUnknownSession
}

// liveSession returns the current session. If that is stale it opens a new one, and tells the client that the tools
// may have changed.
func (r *remote) liveSession(ctx context.Context) (*session, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.initialize == nil {
		return nil, errors.New("the client has not sent initialize")
	}
	if r.current != nil && !r.current.isStale.Load() {
		return r.current, nil
	}
	response, err := r.openSessionLocked(ctx)
	if err != nil {
		return nil, err
	}
	if response.Error != nil {
		return nil, response.Error.AsError()
	}
	go r.onMessage(string(rpc.Encode(Object{"method": mcp.MethodNotificationToolsListChanged})))
	return r.current, nil
}

// openSessionLocked opens a session over Streamable HTTP, or else SSE, and returns the response to the handshake.
// The caller holds r.mu.
func (r *remote) openSessionLocked(ctx context.Context) (*transport.JSONRPCResponse, error) {
	s, err := r.newStreamableSession()
	if err != nil {
		return nil, err
	}
	response, err := r.adoptLocked(ctx, s)
	if !errors.Is(err, transport.ErrLegacySSEServer) {
		return response, err
	}
	s, err = r.newSSESession()
	if err != nil {
		return nil, err
	}
	return r.adoptLocked(ctx, s)
}

func (r *remote) newStreamableSession() (*session, error) {
	streamable, err := transport.NewStreamableHTTP(
		r.url.String(),
		transport.WithHTTPHeaders(r.headers),
		transport.WithHTTPBasicClient(r.client),
		transport.WithContinuousListening(), //nolint:staticcheck // A session with a handshake hears of changes there.
		transport.WithHTTPLogger(slog.New(slog.DiscardHandler)),
	)
	if err != nil {
		return nil, err
	}
	streamable.SetRequestHandler(r.ask)
	return &session{Interface: streamable}, nil
}

func (r *remote) newSSESession() (*session, error) {
	sse, err := transport.NewSSE(
		r.url.String(),
		transport.WithHeaders(r.headers),
		transport.WithHTTPClient(r.client),
		transport.WithSSELogger(slog.New(slog.DiscardHandler)),
		transport.WithResponseTimeout(time.Hour),
	)
	if err != nil {
		return nil, err
	}
	s := &session{Interface: sse, lost: make(chan struct{})}
	lose := sync.OnceFunc(func() { close(s.lost) })
	sse.SetConnectionLostHandler(func(error) {
		s.isStale.Store(true)
		lose()
	})
	return s, nil
}

// adoptLocked makes s the current session if its handshake succeeds, and closes it otherwise. The caller holds r.mu.
func (r *remote) adoptLocked(ctx context.Context, s *session) (*transport.JSONRPCResponse, error) {
	response, err := r.handshake(ctx, s)
	if err != nil || response.Error != nil {
		s.Close()
		return response, err
	}
	if old := r.current; old != nil {
		time.AfterFunc(time.Minute, func() { old.Close() }) // Calls may still be under way in it.
	}
	r.current = s
	return response, nil
}

// handshake starts s, sends it the client's initialize request, and returns the response.
func (r *remote) handshake(ctx context.Context, s *session) (*transport.JSONRPCResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	s.SetNotificationHandler(func(notification mcp.JSONRPCNotification) { r.deliver(notification) })
	if err := s.Start(r.ctx); err != nil {
		return nil, err
	}
	response, err := s.SendRequest(ctx, *r.initialize)
	if err != nil || response.Error != nil {
		return response, err
	}
	agreedVersion := gjson.GetBytes(response.Result, "protocolVersion").Str
	s.Interface.(transport.HTTPConnection).SetProtocolVersion(agreedVersion)
	initialized := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION}
	initialized.Method = methodInitialized
	return response, s.SendNotification(ctx, initialized)
}
