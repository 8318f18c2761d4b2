package bridge

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/args"
)

// A request is one message from the client, decoded once. mcp-go would decode a
// call's arguments about eight times, so it gets the message without them.
type request struct {
	id     jsontext.Value // nil for a notification
	method mcp.MCPMethod
	// message is what mcp-go sees.
	message []byte
	// size is that of the line as it came, and stands for the memory that the request holds.
	size int

	// The fields from here to inputResponses are for a tool call. tool is the name as Listed spells it.
	tool      string
	arguments any
	decodeErr error // why the message, or its arguments, cannot be used
	progress  progress
	// isPlain marks a call that needs nothing of mcp-go, and so can go straight to its tool.
	isPlain bool
	// caller is the value under CallerKey, which describes the client behind a gateway, if any.
	caller gjson.Result
	// inputResponses answer the questions with which an earlier try of this call ended.
	inputResponses mcp.InputResponses

	mu  sync.Mutex
	out *output // nil once the request is answered
}

// answer sends the first response it is given, unless the client has cancelled the request.
func (r *request) answer(ctx context.Context, response mcp.JSONRPCMessage) {
	if response == nil { // as for a notification
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.out != nil && !errors.Is(context.Cause(ctx), errCancelledByClient) {
		r.out.respond(r.id, response)
	}
	r.out = nil
}

// requestKey is the key of the *request in a call's context.
type requestKey struct{}

// requestIn returns the request that ctx belongs to, or else an empty one.
func requestIn(ctx context.Context) *request {
	if r, found := ctx.Value(requestKey{}).(*request); found {
		return r
	}
	return &request{}
}

// An envelope is a message as it is decoded. Rest keeps the members of a call's params that mcp-go may need.
type envelope struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id,omitzero"`
	Method  mcp.MCPMethod  `json:"method"`
	Params  struct {
		Name      string         `json:"name"`
		Arguments any            `json:"arguments,omitzero"`
		Rest      jsontext.Value `json:",embed"` //nolint:staticcheck // an option of this JSON package
	} `json:"params"`
}

var toolSeparators = strings.NewReplacer(".", "_", ":", "_")

// ListedName returns a tool's name as it is listed, for a client that calls it with dots or colons for underscores.
func ListedName(called string) string { return toolSeparators.Replace(called) }

// decodeRequest returns the request in a line, with decodeErr set if that cannot be used. It keeps no reference to
// line. If isForwarded, a call's arguments are checked, and left as a jsontext.Value.
func decodeRequest(line []byte, isForwarded bool) *request {
	var e envelope
	var undecoded jsontext.Value
	if isForwarded {
		e.Params.Arguments = &undecoded
	}
	if err := json.Unmarshal(line, &e); err != nil {
		return salvage(line, nil, explainDecoding(err))
	}
	if e.Method != mcp.MethodToolsCall {
		return &request{id: e.ID, method: e.Method, message: bytes.Clone(line)}
	}
	source := func() gjson.Result { return gjson.GetBytes(line, "params.arguments") }
	e.Params.Arguments = args.KeepLargeNumbers(e.Params.Arguments, source)
	if isForwarded {
		e.Params.Arguments = undecoded
	}
	return e.toolCall(nil)
}

// toolCall returns the request for a tools/call message, and takes the arguments out of the envelope.
func (e *envelope) toolCall(decodeErr error) *request {
	r := &request{
		id:        e.ID,
		method:    e.Method,
		tool:      ListedName(e.Params.Name),
		arguments: e.Params.Arguments,
		decodeErr: decodeErr,
	}
	r.isPlain = e.Version == mcp.JSONRPC_VERSION && (e.ID.Kind() == '"' || e.ID.Kind() == '0')
	for name, value := range gjson.ParseBytes(e.Params.Rest).ForEach {
		if name.Str != "_meta" || !value.IsObject() {
			r.isPlain = false
			continue
		}
		meta := value.Map()
		r.progress.token = jsontext.Value(meta["progressToken"].Raw)
		r.caller = meta[CallerKey]
		r.isPlain = r.isPlain && !meta[mcp.MetaKeyProtocolVersion].Exists()
	}
	e.Params.Name = r.tool
	e.Params.Arguments = nil
	r.message, _ = json.Marshal(e) // a failure leaves no message, which mcp-go answers as a parse error
	return r
}
