package upstream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

// An Object is a JSON one.
type Object = map[string]any

// A Request is to a server. Its Params may not hold _meta.
type Request struct {
	Method       mcp.MCPMethod
	Params, Meta Object
	// Progress, if set, gets the params of each notification of it.
	Progress func(gjson.Result)
}

// A link is one life of a server.
type link struct {
	wire     Wire
	notified func(method string)
	lastID   atomic.Int64
	waiting  sync.Map // a *call, by its id
	// isWatched says that a check for signs of life is under way.
	isWatched atomic.Bool

	lost chan struct{}
	why  error
}

type call struct {
	response chan map[string]gjson.Result
	progress func(gjson.Result)
}

var errLost = errors.New("it ended")

func encode(message Object) []byte {
	message["jsonrpc"] = mcp.JSONRPC_VERSION
	encoded, _ := json.Marshal(message, jsontext.AllowInvalidUTF8(true)) // all of it was decoded from JSON
	return encoded
}

// Failure returns the JSON-RPC error for the request with this id, which is JSON.
func Failure(id string, code int, reason string) []byte {
	return encode(Object{"id": jsontext.Value(id), "error": Object{"code": code, "message": reason}})
}

// post sends a message that no one waits for. It is dropped if the server has left no room for it.
func (l *link) post(message []byte) {
	noWait, cancel := context.WithCancel(context.Background())
	cancel()
	_ = l.wire.Send(noWait, message)
}

func (l *link) hear(message string) {
	m := gjson.Parse(message).Map()
	switch method, id := m["method"].Str, m["id"]; {
	case method == "":
		if waiting, found := l.waiting.LoadAndDelete(id.Int()); found {
			waiting.(*call).response <- m
		}
	case method == "notifications/progress":
		if waiting, found := l.waiting.Load(
			m["params"].Get("progressToken").Int(),
		); found &&
			waiting.(*call).progress != nil {
			waiting.(*call).progress(m["params"])
		}
	case !id.Exists():
		l.notified(method)
	case method == string(mcp.MethodPing):
		l.post(encode(Object{"id": jsontext.Value(id.Raw), "result": Object{}}))
	default:
		l.post(Failure(id.Raw, mcp.METHOD_NOT_FOUND, "this client does not offer that"))
	}
}

func (l *link) request(ctx context.Context, r Request) (gjson.Result, error) {
	id, c := l.lastID.Add(1), &call{make(chan map[string]gjson.Result, 1), r.Progress}
	l.waiting.Store(id, c)
	defer l.waiting.Delete(id)
	if r.Params == nil {
		r.Params = Object{}
	}
	if r.Progress != nil {
		if r.Meta == nil {
			r.Meta = Object{}
		}
		r.Meta["progressToken"] = id
	}
	if r.Meta != nil {
		r.Params["_meta"] = r.Meta
	}
	err := l.wire.Send(ctx, encode(Object{"id": id, "method": r.Method, "params": r.Params}))
	if err != nil && ctx.Err() == nil {
		return gjson.Result{}, errLost
	}
	var response map[string]gjson.Result
	select {
	case response = <-c.response:
	case <-ctx.Done():
		l.abandon(id)
		return gjson.Result{}, ctx.Err()
	case <-l.lost:
		if len(c.response) == 0 {
			return gjson.Result{}, errLost
		}
		response = <-c.response
	}
	if result := response["result"]; result.Exists() {
		return result, nil
	}
	return gjson.Result{}, fmt.Errorf("%.1000s", response["error"].Get("message").Str)
}

// isLost reports whether the server's end of the link has gone.
func (l *link) isLost() bool {
	select {
	case <-l.lost:
		return true
	default:
		return false
	}
}
