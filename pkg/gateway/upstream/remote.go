package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

const (
	connectLimit = 20 * time.Second
	// maxNotifying is how many notifications may be on their way at once.
	maxNotifying = 64
)

// Remote dials a server over Streamable HTTP, or else the older SSE. Its wire is never lost: it repeats the handshake when the server has forgotten it.
func Remote(address, token string) (Dial, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	headers := map[string]string{}
	switch token = strings.TrimSpace(token); {
	case err != nil, u.Host == "", u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("the URL must start with http:// or https://")
	case token != "" && u.Scheme == "http" && !policy.IsLoopback(u.Hostname()):
		return nil, errors.New("a token is not sent to another machine without TLS; use https://")
	case token != "":
		headers["Authorization"] = "Bearer " + strings.TrimPrefix(token, "Bearer ")
	}
	return func(hear func(string), _ func(error)) (Wire, error) {
		life, end := context.WithCancel(context.Background())
		notifying := make(chan struct{}, maxNotifying)
		return &remote{url: u, headers: headers, hear: hear, life: life, end: end, notifying: notifying}, nil
	}, nil
}

type remote struct {
	url     *url.URL
	headers map[string]string
	hear    func(string)
	life    context.Context //nolint:containedctx // it bounds the wire, and no one call
	end     context.CancelFunc

	running   sync.Map // a call's cancel, by its id
	asked     sync.Map // a channel for the response to the server's request, by its id
	lastAsked atomic.Int64
	notifying chan struct{}
	folder    workingFolder

	mu      sync.Mutex
	hello   *transport.JSONRPCRequest
	current *session
}

type session struct {
	transport.Interface
	isStale atomic.Bool
	// lost is closed when the one stream on which an SSE server answers has ended.
	lost chan struct{}
}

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

func (r *remote) Close() {
	r.end()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil {
		r.current.Close()
	}
}

func (r *remote) pass(message any) {
	encoded, _ := json.Marshal(message) // it was decoded from JSON
	r.hear(string(encoded))
}

func (r *remote) Send(ctx context.Context, message []byte) error {
	var m struct {
		transport.JSONRPCResponse
		Method string
		Params json.RawMessage
	}
	if err := json.Unmarshal(message, &m); err != nil {
		return err
	}
	id := gjson.GetBytes(message, "id")
	switch {
	case m.Method == "":
		if answered, found := r.asked.LoadAndDelete(id.Str); found {
			answered.(chan transport.JSONRPCResponse) <- m.JSONRPCResponse
		}
	case !id.Exists():
		r.notify(ctx, message)
	case m.Method == string(mcp.MethodServerDiscover): // so that the client shakes hands, which can be repeated for it
		go r.hear(string(Failure(id.Raw, mcp.METHOD_NOT_FOUND, "use initialize")))
	default:
		request := transport.JSONRPCRequest{JSONRPC: mcp.JSONRPC_VERSION, ID: m.ID, Method: m.Method}
		if m.Params != nil {
			request.Params = m.Params
		}
		ctx, cancel := context.WithCancel(r.life)
		r.running.Store(id.Raw, cancel)
		go func() {
			defer cancel()
			response, err := r.request(ctx, request)
			if r.running.Delete(id.Raw); err == nil {
				response.ID = m.ID
				r.pass(response)
			} else if ctx.Err() == nil {
				r.hear(string(Failure(id.Raw, mcp.INTERNAL_ERROR, r.explain(err))))
			}
		}()
	}
	return nil
}

func (r *remote) notify(ctx context.Context, message []byte) {
	var n mcp.JSONRPCNotification
	if json.Unmarshal(message, &n) != nil || n.Method == "notifications/initialized" { // which open has sent
		return
	}
	stopCall := func() {}
	stop, isRunning := r.running.Load(gjson.GetBytes(message, "params.requestId").Raw)
	if isRunning && n.Method == string(mcp.MethodNotificationCancelled) {
		stopCall = stop.(context.CancelFunc)
	}
	if !r.awaitTurn(ctx) {
		stopCall()
		return
	}
	r.mu.Lock()
	s := r.current
	r.mu.Unlock()
	go func() {
		defer func() { <-r.notifying }()
		ctx, cancel := context.WithTimeout(r.life, connectLimit)
		defer cancel()
		if s != nil {
			_ = s.SendNotification(ctx, n) // there is no one to tell
		}
		stopCall()
	}()
}

// awaitTurn takes one of the places in notifying. It takes a free one even if ctx has ended.
func (r *remote) awaitTurn(ctx context.Context) bool {
	select {
	case r.notifying <- struct{}{}:
		return true
	default:
	}
	select {
	case r.notifying <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// explain leaves out the URL's path and query, which may hold a key.
func (r *remote) explain(err error) string {
	if errors.Is(err, transport.ErrAuthorizationRequired) || errors.Is(err, transport.ErrUnauthorized) {
		return r.url.Host + " refused the token, or needs one"
	} else if inner, is := errors.AsType[*url.Error](err); is {
		err = inner.Err
	}
	return fmt.Sprintf(
		"%s did not answer (%.300v); the call is not made again, and the next one reconnects",
		r.url.Host,
		err.Error(),
	)
}

func (r *remote) request(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	if request.Method == string(mcp.MethodInitialize) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.hello = &request
		return r.open(ctx)
	}
	for isFirst := true; ; isFirst = false {
		s, err := r.session(ctx)
		if err != nil {
			return nil, err
		}
		response, err := r.sendInFolder(ctx, s, request)
		// Servers on the official SDK answer a session that they do not know with an error of their own.
		if err != nil && ctx.Err() == nil || err == nil && response.Error != nil && response.Error.Code == -32000 {
			s.isStale.Store(true)
		}
		if !isFirst ||
			!errors.Is(err, transport.ErrSessionTerminated) { // only then is it sure that the call was not begun
			return response, err
		}
	}
}

func (r *remote) session(ctx context.Context) (*session, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.hello == nil {
		return nil, errors.New("the client has not sent initialize")
	} else if r.current != nil && !r.current.isStale.Load() {
		return r.current, nil
	}
	response, err := r.open(ctx)
	if err != nil {
		return nil, err
	} else if response.Error != nil {
		return nil, response.Error.AsError()
	}
	go r.hear(string(encode(Object{"method": mcp.MethodNotificationToolsListChanged})))
	return r.current, nil
}

// open shakes hands. The lock is held.
func (r *remote) open(ctx context.Context) (*transport.JSONRPCResponse, error) {
	quiet := slog.New(slog.DiscardHandler)
	//nolint:staticcheck // a session with a handshake still hears of changes on that stream
	streamable, err := transport.NewStreamableHTTP(
		r.url.String(),
		transport.WithHTTPHeaders(r.headers),
		transport.WithContinuousListening(),
		transport.WithHTTPLogger(quiet),
	)
	if err != nil {
		return nil, err
	}
	streamable.SetRequestHandler(r.ask)
	response, err := r.greet(ctx, &session{Interface: streamable})
	if !errors.Is(err, transport.ErrLegacySSEServer) {
		return response, err
	}
	sse, err := transport.NewSSE(
		r.url.String(),
		transport.WithHeaders(r.headers),
		transport.WithSSELogger(quiet),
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
	return r.greet(ctx, s)
}

func (r *remote) greet(ctx context.Context, s *session) (response *transport.JSONRPCResponse, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	s.SetNotificationHandler(func(n mcp.JSONRPCNotification) { r.pass(n) })
	if err = s.Start(r.life); err == nil {
		response, err = s.SendRequest(ctx, *r.hello)
	}
	if err == nil && response.Error == nil {
		s.Interface.(transport.HTTPConnection).SetProtocolVersion(
			gjson.GetBytes(response.Result, "protocolVersion").Str,
		)
		err = s.SendNotification(
			ctx,
			mcp.JSONRPCNotification{
				JSONRPC:      mcp.JSONRPC_VERSION,
				Notification: mcp.Notification{Method: "notifications/initialized"},
			},
		)
	}
	if err != nil || response.Error != nil {
		s.Close()
		return response, err
	}
	if old := r.current; old != nil {
		time.AfterFunc(time.Minute, func() { old.Close() }) // calls may still be under way in it
	}
	r.current = s
	return response, nil
}

// ask puts the server's request to the client, under an id that no earlier session has used.
func (r *remote) ask(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	id, answered := fmt.Sprint("ask-", r.lastAsked.Add(1)), make(chan transport.JSONRPCResponse, 1)
	r.asked.Store(id, answered)
	defer r.asked.Delete(id)
	message := Object{"id": id, "method": request.Method}
	if params, _ := json.Marshal(request.Params); request.Params != nil {
		message["params"] = jsontext.Value(params)
	}
	r.hear(string(encode(message)))
	select {
	case response := <-answered:
		response.ID = request.ID
		return &response, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
