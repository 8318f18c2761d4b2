package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/rpc"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/signin"
)

const (
	// connectTimeout bounds a handshake, and the sending of a notification.
	connectTimeout = 20 * time.Second
	// maxNotifying is how many notifications may be on their way at once.
	maxNotifying = 64
)

// Credentials say who calls a remote server.
type Credentials struct {
	// Token is a bearer token, or "". Headers may be nil.
	Token   string
	Headers map[string]string
	// Logins are used where neither of those authorizes.
	Logins signin.Store
}

// Remote returns the Dial for a server that speaks Streamable HTTP, or else the older SSE. The wire is never lost: it
// repeats the handshake when the server has forgotten the session.
func Remote(address string, credentials Credentials) (Dial, error) {
	endpoint, err := signin.ParseURL(address)
	if err != nil {
		return nil, err
	}
	headers := map[string]string{}
	for name, value := range credentials.Headers {
		headers[http.CanonicalHeaderKey(name)] = value
	}
	if token := strings.TrimSpace(credentials.Token); token != "" {
		headers["Authorization"] = "Bearer " + strings.TrimPrefix(token, "Bearer ")
	}
	if len(headers) > 0 && !signin.IsPrivate(endpoint) {
		return nil, errors.New("a token or a header is not sent to another machine without TLS; use https://")
	}
	client := signin.NewClient()
	if headers["Authorization"] == "" {
		client.Transport = credentials.Logins.Transport(endpoint)
	}
	return func(onMessage func(string), _ func(error)) (Wire, error) {
		r := &remote{
			url:       endpoint,
			headers:   headers,
			client:    client,
			onMessage: onMessage,
			notifying: make(chan struct{}, maxNotifying),
		}
		r.ctx, r.cancel = context.WithCancel(context.Background())
		return r, nil
	}, nil
}

// A remote is the Wire to a server at a URL. It turns messages into calls of mcp-go's HTTP transports, and back.
type remote struct {
	url       *url.URL
	headers   map[string]string
	client    *http.Client
	onMessage func(string)
	ctx       context.Context //nolint:containedctx // It bounds the wire, and no one call.
	cancel    context.CancelFunc

	running   sync.Map // the context.CancelFunc of each of the client's requests, by the JSON of its id
	asked     sync.Map // a channel for the response to each of the server's requests, by the id that the client saw
	lastAsked atomic.Int64
	notifying chan struct{} // a semaphore of maxNotifying places
	folder    workingFolder

	mu sync.Mutex
	// initialize is the client's handshake, which is repeated for each new session.
	initialize *transport.JSONRPCRequest
	current    *session
}

// Close ends the running requests and the session.
func (r *remote) Close() {
	r.cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil {
		r.current.Close()
	}
}

// deliver passes one of mcp-go's messages to the client.
func (r *remote) deliver(message any) {
	encoded, _ := json.Marshal(message) // It was decoded from JSON.
	r.onMessage(string(encoded))
}

// Send passes a message to the server in the background. It fails only if the message is not JSON-RPC.
func (r *remote) Send(ctx context.Context, message []byte) error {
	var decoded struct {
		transport.JSONRPCResponse
		Method string
		Params json.RawMessage
	}
	if err := json.Unmarshal(message, &decoded); err != nil {
		return err
	}
	id := gjson.GetBytes(message, "id")
	switch {
	case decoded.Method == "":
		if answered, found := r.asked.LoadAndDelete(id.Str); found {
			answered.(chan transport.JSONRPCResponse) <- decoded.JSONRPCResponse
		}
	case !id.Exists():
		r.notify(ctx, message)
	case decoded.Method == string(mcp.MethodServerDiscover):
		// The client then falls back to the handshake, which can be repeated for it.
		go r.onMessage(string(rpc.EncodeError(id.Raw, mcp.METHOD_NOT_FOUND, "use initialize")))
	default:
		request := transport.JSONRPCRequest{JSONRPC: mcp.JSONRPC_VERSION, ID: decoded.ID, Method: decoded.Method}
		if decoded.Params != nil {
			request.Params = decoded.Params
		}
		r.startRequest(id.Raw, request)
	}
	return nil
}

// startRequest sends a request in the background, and delivers its response or its failure unless it is cancelled.
func (r *remote) startRequest(rawID string, request transport.JSONRPCRequest) {
	ctx, cancel := context.WithCancel(r.ctx)
	r.running.Store(rawID, cancel)
	go func() {
		defer cancel()
		response, err := r.request(ctx, request)
		r.running.Delete(rawID)
		if err == nil {
			response.ID = request.ID
			r.deliver(response)
		} else if ctx.Err() == nil {
			r.onMessage(string(rpc.EncodeError(rawID, mcp.INTERNAL_ERROR, r.explain(err))))
		}
	}()
}

// notify sends a notification in the background. A cancellation also ends the HTTP request of the call that it names.
func (r *remote) notify(ctx context.Context, message []byte) {
	var notification mcp.JSONRPCNotification
	if json.Unmarshal(message, &notification) != nil {
		return
	}
	if notification.Method == methodInitialized { // The handshake has sent it already.
		return
	}
	cancelCall := func() {}
	cancel, isRunning := r.running.Load(gjson.GetBytes(message, "params.requestId").Raw)
	if isRunning && notification.Method == string(mcp.MethodNotificationCancelled) {
		cancelCall = cancel.(context.CancelFunc)
	}
	if !r.awaitTurn(ctx) {
		cancelCall()
		return
	}
	r.mu.Lock()
	s := r.current
	r.mu.Unlock()
	go func() {
		defer func() { <-r.notifying }()
		ctx, cancel := context.WithTimeout(r.ctx, connectTimeout)
		defer cancel()
		if s != nil {
			_ = s.SendNotification(ctx, notification) // There is no one to tell of a failure.
		}
		cancelCall()
	}()
}

// awaitTurn takes one of the places in notifying, and reports whether it could. It takes a free one even if ctx has
// ended.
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

// explain describes a failed request to the client. It leaves out the URL's path and query, which may hold a key.
func (r *remote) explain(err error) string {
	if errors.Is(err, transport.ErrAuthorizationRequired) || errors.Is(err, transport.ErrUnauthorized) {
		return r.url.Host + " refused the token, or needs one"
	}
	if needed, is := errors.AsType[*signin.NeededError](err); is {
		return needed.Error()
	}
	if urlErr, hasURL := errors.AsType[*url.Error](err); hasURL {
		err = urlErr.Err
	}
	return fmt.Sprintf("%s did not answer (%.300v); the call is not made again, and the next one reconnects",
		r.url.Host, err.Error())
}

// request returns the server's response. It sends a request a second time only if the server says that the session
// has ended, since only then is it sure that the call was not begun.
func (r *remote) request(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	if request.Method == string(mcp.MethodInitialize) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.initialize = &request
		return r.openSessionLocked(ctx)
	}
	for isRetry := false; ; isRetry = true {
		s, err := r.liveSession(ctx)
		if err != nil {
			return nil, err
		}
		response, err := r.sendInFolder(ctx, s, request)
		if suggestsStaleSession(ctx, response, err) {
			s.isStale.Store(true)
		}
		if isRetry || !errors.Is(err, transport.ErrSessionTerminated) {
			return response, err
		}
	}
}

// ask puts the server's request to the client, under an id that no earlier session has used, and returns the answer.
func (r *remote) ask(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	id := fmt.Sprint("ask-", r.lastAsked.Add(1))
	answered := make(chan transport.JSONRPCResponse, 1)
	r.asked.Store(id, answered)
	defer r.asked.Delete(id)
	message := Object{"id": id, "method": request.Method}
	if request.Params != nil {
		params, _ := json.Marshal(request.Params) // They were decoded from JSON.
		message["params"] = jsontext.Value(params)
	}
	r.onMessage(string(rpc.Encode(message)))
	select {
	case response := <-answered:
		response.ID = request.ID
		return &response, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
