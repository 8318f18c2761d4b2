package bridge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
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

	tool      string
	arguments any
	unusable  error // why the arguments cannot be used
	progress  progress
	// isPlain marks a call that needs nothing of mcp-go.
	isPlain bool
	// caller is the client behind a gateway, if any.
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

type requestKey struct{}

func requestIn(ctx context.Context) *request {
	if r, found := ctx.Value(requestKey{}).(*request); found {
		return r
	}
	return &request{}
}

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

// Listed gives a called name its listed spelling.
func Listed(called string) string { return toolSeparators.Replace(called) }

// decodeRequest keeps no reference to line.
func decodeRequest(line []byte) *request {
	var e envelope
	if err := json.Unmarshal(line, &e); err != nil {
		return salvage(line, nil, explainDecoding(err))
	}
	if e.Method != mcp.MethodToolsCall {
		return &request{id: e.ID, method: e.Method, message: bytes.Clone(line)}
	}
	e.Params.Arguments = exact(
		e.Params.Arguments,
		func() gjson.Result { return gjson.GetBytes(line, "params.arguments") },
	)
	return e.call(nil)
}

// exact keeps the digits of a number that a float would change, such as an id on its way to a plugin. Only then does it look at the source.
func exact(value any, source func() gjson.Result) any {
	switch v := value.(type) {
	case float64:
		if math.Abs(v) >= largestExact {
			return jsontext.Value(source().Raw)
		}
	case []any:
		items := sync.OnceValue(func() []gjson.Result { return source().Array() })
		for i, item := range v {
			v[i] = exact(item, func() gjson.Result { return items()[i] })
		}
	case map[string]any:
		members := sync.OnceValue(func() map[string]gjson.Result { return source().Map() })
		for name, member := range v {
			v[name] = exact(member, func() gjson.Result { return members()[name] })
		}
	}
	return value
}

func (e *envelope) call(unusable error) *request {
	r := &request{
		id:        e.ID,
		method:    e.Method,
		tool:      Listed(e.Params.Name),
		arguments: e.Params.Arguments,
		unusable:  unusable,
	}
	r.isPlain = e.Version == mcp.JSONRPC_VERSION && (e.ID.Kind() == '"' || e.ID.Kind() == '0')
	for name, value := range gjson.ParseBytes(e.Params.Rest).ForEach {
		if name.Str != "_meta" || !value.IsObject() {
			r.isPlain = false
			continue
		}
		meta := value.Map()
		r.progress.token, r.caller = jsontext.Value(meta["progressToken"].Raw), meta[CallerKey]
		r.isPlain = r.isPlain && !meta[mcp.MetaKeyProtocolVersion].Exists()
	}
	e.Params.Name, e.Params.Arguments = r.tool, nil
	r.message, _ = json.Marshal(e) // a failure leaves no message, which mcp-go answers as a parse error
	return r
}

// explainDecoding leaves out the decoder's own words, which quote the input.
func explainDecoding(err error) error {
	const longestPointer = 80
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !isSyntax:
		return errors.New("the message is not a JSON-RPC request, or holds a number that is out of range")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("the message gives %q twice", syntax.JSONPointer.LastToken())
	case len(syntax.JSONPointer) > longestPointer:
		return errors.New("the message is malformed, or nested more than 10,000 deep")
	default:
		return fmt.Errorf(
			"the message holds malformed JSON or invalid Unicode, such as half an emoji, at %q",
			syntax.JSONPointer,
		)
	}
}

// salvage finds who to answer in a message that cannot be used. For one that is
// too long, start and end are all that was kept.
func salvage(start, end []byte, problem error) *request {
	if !bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) {
		return &request{id: jsontext.Value("null"), unusable: problem}
	}
	found := gjson.GetManyBytes(start, "id", "method", "params.name", "params._meta")
	e := envelope{Version: mcp.JSONRPC_VERSION, ID: jsontext.Value(found[0].Raw), Method: mcp.MCPMethod(found[1].Str)}
	if last := regexp.MustCompile(
		`"id"\s*:\s*(-?\d+|"[^"\\]*")\s*(?:,\s*"jsonrpc"\s*:\s*"2.0"\s*)?}\s*$`,
	).FindSubmatch(
		end,
	); last != nil {
		e.ID = bytes.Clone(last[1])
	}
	if !e.ID.IsValid() {
		e.ID = jsontext.Value("null")
	}
	if e.Method != mcp.MethodToolsCall || e.ID.Kind() == 'n' || found[2].Type != gjson.String {
		return &request{id: e.ID, unusable: problem}
	}
	e.Params.Name = strings.ToValidUTF8(found[2].Str, "?")
	if rest := jsontext.Value(`{"_meta":` + found[3].Raw + `}`); rest.IsValid() {
		e.Params.Rest = rest
	}
	return e.call(problem)
}
