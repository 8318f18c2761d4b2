package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/rpc"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/upstream"
)

// callTimeout is past the time by which a bridge answers every call, and before that at which Desktop gives up.
const callTimeout = 50 * time.Second

// handleCall is mcp-go's handler for every tool of a child.
func (h *hub) handleCall(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	arguments, err := bridge.Arguments(ctx)
	if err != nil {
		return h.refuse(ctx, call.Params.Name, err), nil
	}
	return h.forward(ctx, call, call.Params.Name, arguments), nil
}

// refuse records a call that reaches no child, and returns the result for it.
func (h *hub) refuse(ctx context.Context, tool string, reason error) *mcp.CallToolResult {
	bridge.RecordRefusal(ctx, h.audit, auditName, tool, reason)
	return mcp.NewToolResultError(reason.Error())
}

// forward passes a call to the child that has the tool, and returns the result. The tool and its arguments are given
// apart from call, since a call of call_tool has them inside its own.
func (h *hub) forward(
	ctx context.Context,
	call mcp.CallToolRequest,
	tool string,
	arguments jsontext.Value,
) *mcp.CallToolResult {
	child := h.childWith(tool)
	if child == nil {
		return h.refuse(ctx, tool, fmt.Errorf("there is no tool %.80q; find_tools searches them", tool))
	}
	request := upstream.Request{
		Params:     upstream.Object{"arguments": rpc.Checked{Value: arguments}},
		Meta:       upstream.Object{bridge.CallerKey: bridge.Caller(ctx)},
		OnProgress: h.progressRelay(ctx, call),
	}
	if call.Params.InputResponses != nil {
		answers, _ := json.Marshal(call.Params.InputResponses) // They were decoded from JSON.
		request.Params["inputResponses"] = jsontext.Value(answers)
	}
	callCtx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	raw, note, err := child.Call(callCtx, tool, request)
	if errors.Is(err, context.DeadlineExceeded) {
		return mcp.NewToolResultErrorf("%s did not answer within %s, and is restarted if it stays silent. "+
			"Check what the call did before you repeat it", child.Name, callTimeout)
	}
	if err != nil {
		return mcp.NewToolResultError(err.Error())
	}
	if child.Name != pluginsChild {
		note = "" // A bridge keeps on disk what it is told, so its restart is no news.
	}
	return toolResult(raw, note)
}

// toolResult returns a child's result for the client, without decoding its content. A note is added at the end,
// unless the result is a question.
func toolResult(raw gjson.Result, note string) *mcp.CallToolResult {
	members := raw.Map()
	result := &mcp.CallToolResult{}
	if members["resultType"].Str == string(mcp.ResultTypeInputRequired) {
		if err := json.Unmarshal([]byte(raw.Raw), result); err != nil {
			return mcp.NewToolResultError(err.Error())
		}
		return result
	}
	result.IsError = members["isError"].Bool()
	if structured := members["structuredContent"]; structured.Exists() {
		result.RawStructuredContent = json.RawMessage(structured.Raw)
	}
	for _, content := range members["content"].Array() {
		result.Content = append(result.Content, rawContent{raw: content.Raw})
	}
	if note != "" {
		result.Content = append(result.Content, mcp.NewTextContent("["+note+"]"))
	}
	return result
}

// A rawContent is a block of a result that goes out as it came in.
type rawContent struct {
	mcp.Content
	raw string
}

func (c rawContent) MarshalJSON() ([]byte, error) { return []byte(c.raw), nil }

// progressRelay returns the function that passes a child's progress on, or nil if the client has not asked for any.
func (h *hub) progressRelay(ctx context.Context, call mcp.CallToolRequest) func(gjson.Result) {
	if !bridge.WantsProgress(ctx) {
		return nil
	}
	reportOnStdio := bridge.Progress(ctx)
	return func(params gjson.Result) {
		done := params.Get("progress").Int()
		message := params.Get("message").Str
		reportOnStdio(done, message)
		if h.isHTTP && call.Params.Meta != nil {
			token := call.Params.Meta.ProgressToken
			notice := map[string]any{"progressToken": token, "progress": done, "message": message}
			_ = h.protocol.SendNotificationToClient(ctx, "notifications/progress", notice)
		}
	}
}

// forwardRequest passes a request that is no tool call to a child, and returns the result. It uses the version of MCP
// without a handshake, which names the client in each request.
func forwardRequest(
	ctx context.Context, child *upstream.Server, method mcp.MCPMethod, params upstream.Object,
) (gjson.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	meta := upstream.Object{
		mcp.MetaKeyProtocolVersion:    mcp.ProtocolVersion20260728,
		mcp.MetaKeyClientCapabilities: upstream.Object{},
		mcp.MetaKeyClientInfo:         upstream.Object{"name": bridge.ClientName(ctx), "version": ""},
	}
	return child.Request(ctx, upstream.Request{Method: method, Params: params, Meta: meta})
}

// promptHandler returns mcp-go's handler for a child's prompts.
func promptHandler(child *upstream.Server) server.PromptHandlerFunc {
	return func(ctx context.Context, get mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		params := upstream.Object{"name": get.Params.Name, "arguments": get.Params.Arguments}
		raw, err := forwardRequest(ctx, child, mcp.MethodPromptsGet, params)
		if err != nil {
			return nil, err
		}
		return mcp.ParseGetPromptResult(new(json.RawMessage(raw.Get("{description,messages}").Raw)))
	}
}

// A resourceReader is mcp-go's handler for a resource, and for a template of resources.
type resourceReader = func(context.Context, mcp.ReadResourceRequest) ([]mcp.ResourceContents, error)

// resourceHandler returns the handler for a child's resources.
func resourceHandler(child *upstream.Server) resourceReader {
	return func(ctx context.Context, read mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		raw, err := forwardRequest(ctx, child, mcp.MethodResourcesRead, upstream.Object{"uri": read.Params.URI})
		if err != nil {
			return nil, err
		}
		result, err := mcp.ParseReadResourceResult(new(json.RawMessage(raw.Raw)))
		if err != nil {
			return nil, err
		}
		return result.Contents, nil
	}
}
