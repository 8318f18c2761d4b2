package upstream

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/rpc"
	"github.com/drawbridge-mcp/drawbridge/internal/version"
)

const (
	methodInitialized = "notifications/initialized"
	methodProgress    = "notifications/progress"

	// maxPages is how many pages a server's list may have.
	maxPages = 100
)

// An Object is a JSON object that is yet to be encoded.
type Object = rpc.Object

// A Request is an MCP request to a server. Sending it may add members to Params and Meta.
type Request struct {
	Method mcp.MCPMethod
	// Params must not hold _meta, which is made of Meta.
	Params, Meta Object
	// OnProgress, if set, gets the params of each progress notification for the request.
	OnProgress func(params gjson.Result)
}

// An OnRequest answers a server's own request. A result that does not exist refuses it.
type OnRequest func(method mcp.MCPMethod, params gjson.Result) (result gjson.Result)

// A link is the MCP connection to one run of a server. A server that is started again gets a new link.
type link struct {
	conn           *rpc.Conn
	wire           Wire
	onNotification func(method string)
	onRequest      OnRequest
	progress       sync.Map // the OnProgress of each running request that has one, by its id
	// isProbing says that a check for signs of life is under way.
	isProbing atomic.Bool
}

// dialLink opens a link. onNotification gets the method of each notification but progress, one at a time.
func dialLink(dial Dial, onNotification func(method string), onRequest OnRequest) (*link, error) {
	l := &link{onNotification: onNotification, onRequest: onRequest}
	l.conn = rpc.NewConn(rpc.Peer{Send: l.send, OnMessage: l.handle, OnAbandon: l.abandon})

	// Holding the lock while dialling keeps an early message waiting until there is a wire to answer it on.
	var receiving sync.Mutex
	receiving.Lock()
	defer receiving.Unlock()
	receive := func(message string) {
		receiving.Lock()
		defer receiving.Unlock()
		l.conn.Receive(message)
	}
	var err error
	l.wire, err = dial(receive, l.conn.Lose)
	return l, err
}

func (l *link) send(ctx context.Context, message Object) error {
	return l.wire.Send(ctx, rpc.Encode(message))
}

// post sends a message that no one waits for. It is dropped if the server has left no room for it.
func (l *link) post(message []byte) {
	noWait, cancel := context.WithCancel(context.Background())
	cancel()
	_ = l.wire.Send(noWait, message)
}

// handle takes a notification or a request from the server.
func (l *link) handle(message rpc.Incoming) {
	switch {
	case message.Method == methodProgress:
		if onProgress, found := l.progress.Load(message.Params.Get("progressToken").Int()); found {
			onProgress.(func(gjson.Result))(message.Params)
		}
	case !message.ID.Exists():
		l.onNotification(message.Method)
	case message.Method == string(mcp.MethodPing):
		l.answer(message.ID, gjson.Parse("{}"))
	case l.onRequest != nil:
		go func() { l.answer(message.ID, l.onRequest(mcp.MCPMethod(message.Method), message.Params)) }()
	default:
		l.answer(message.ID, gjson.Result{})
	}
}

// answer sends the result of a server's request, or refuses that if the result does not exist.
func (l *link) answer(id, result gjson.Result) {
	if !result.Exists() {
		l.post(rpc.EncodeError(id.Raw, mcp.METHOD_NOT_FOUND, "this client does not offer that"))
		return
	}
	l.post(rpc.Encode(Object{"id": jsontext.Value(id.Raw), "result": jsontext.Value(result.Raw)}))
}

// request returns the result of r. The error is rpc.ErrLost, that of ctx, or the start of the server's own message.
func (l *link) request(ctx context.Context, r Request) (gjson.Result, error) {
	id := l.conn.NextID()
	if r.Params == nil {
		r.Params = Object{}
	}
	if r.OnProgress != nil {
		l.progress.Store(id, r.OnProgress)
		defer l.progress.Delete(id)
		if r.Meta == nil {
			r.Meta = Object{}
		}
		r.Meta["progressToken"] = id
	}
	if r.Meta != nil {
		r.Params["_meta"] = r.Meta
	}
	response, err := l.conn.Call(ctx, id, string(r.Method), r.Params)
	if err == nil && !response.Result.Exists() {
		err = fmt.Errorf("%.1000s", response.Error.Get("message").Str)
	}
	return response.Result, err
}

// initialize does MCP's handshake, and returns the server's capabilities.
func (l *link) initialize(ctx context.Context) (gjson.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	result, err := l.request(ctx, Request{Method: mcp.MethodInitialize, Params: Object{
		"protocolVersion": mcp.LATEST_LEGACY_PROTOCOL_VERSION,
		"capabilities":    Object{},
		"clientInfo":      Object{"name": "drawbridge", "version": version.Version},
	}})
	if err != nil {
		return gjson.Result{}, err
	}
	return result.Get("capabilities"), l.send(ctx, Object{"method": methodInitialized})
}

// list returns the items under key on all pages of a list, and the _meta of the last page.
func (l *link) list(
	ctx context.Context, method mcp.MCPMethod, key string, meta Object,
) (items []gjson.Result, resultMeta gjson.Result, err error) {
	params := Object{}
	for range maxPages {
		page, err := l.request(ctx, Request{Method: method, Params: params, Meta: maps.Clone(meta)})
		items = append(items, page.Get(key).Array()...)
		cursor := page.Get("nextCursor").Str
		if err != nil || cursor == "" {
			return items, page.Get("_meta"), err
		}
		params = Object{"cursor": cursor}
	}
	return nil, gjson.Result{}, fmt.Errorf("its list of %s has over %d pages", key, maxPages)
}
