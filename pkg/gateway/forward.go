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

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/upstream"
)

// callLimit is past the time by which a bridge answers every call, and before that at which Desktop gives up.
const callLimit = 50 * time.Second

// ask is for what is no tool call. The protocol without a handshake names the client in each request.
func ask(
	ctx context.Context,
	child *upstream.Server,
	method mcp.MCPMethod,
	params upstream.Object,
) (gjson.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	return child.Request(ctx, upstream.Request{Method: method, Params: params, Meta: upstream.Object{
		mcp.MetaKeyProtocolVersion: mcp.ProtocolVersion20260728, mcp.MetaKeyClientCapabilities: upstream.Object{},
		mcp.MetaKeyClientInfo: upstream.Object{"name": bridge.Client(ctx), "version": ""},
	}})
}

func (h *hub) handleCall(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	arguments, err := bridge.Arguments(ctx)
	if err != nil {
		return h.refuse(ctx, call.Params.Name, err), nil
	}
	return h.forward(ctx, call, call.Params.Name, arguments), nil
}

func (h *hub) refuse(ctx context.Context, tool string, why error) *mcp.CallToolResult {
	bridge.RecordRefusal(ctx, h.audit, "gateway", tool, why)
	return mcp.NewToolResultError(why.Error())
}

func (h *hub) forward(ctx context.Context, call mcp.CallToolRequest, tool string, arguments any) *mcp.CallToolResult {
	r, known := h.route(tool)
	if !known {
		return h.refuse(ctx, tool, fmt.Errorf("there is no tool %.80q; find_tools searches them", tool))
	}
	request := upstream.Request{
		Params: upstream.Object{"arguments": arguments},
		Meta:   upstream.Object{bridge.CallerKey: bridge.Caller(ctx)}, Progress: h.progress(ctx, call),
	}
	if call.Params.InputResponses != nil {
		answers, _ := json.Marshal(call.Params.InputResponses) // they were decoded from JSON
		request.Params["inputResponses"] = jsontext.Value(answers)
	}
	limited, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	raw, note, err := r.child.Call(limited, tool, request)
	if errors.Is(err, context.DeadlineExceeded) {
		return mcp.NewToolResultErrorf("%s did not answer within %s, and is restarted if it stays silent. "+
			"Check what the call did before you repeat it", r.child.Name, callLimit)
	} else if err != nil {
		return mcp.NewToolResultError(err.Error())
	}
	m, result := raw.Map(), &mcp.CallToolResult{}
	if m["resultType"].Str == string(mcp.ResultTypeInputRequired) {
		if err := json.Unmarshal([]byte(raw.Raw), result); err != nil {
			return mcp.NewToolResultError(err.Error())
		}
		return result
	}
	if result.IsError = m["isError"].Bool(); m["structuredContent"].Exists() {
		result.RawStructuredContent = json.RawMessage(m["structuredContent"].Raw)
	}
	for _, content := range m["content"].Array() {
		result.Content = append(result.Content, rawContent{raw: content.Raw})
	}
	if note != "" && r.child.Name == pluginsChild { // the bridges keep on disk what they are told
		result.Content = append(result.Content, mcp.NewTextContent("["+note+"]"))
	}
	return result
}

// rawContent goes out as it came in.
type rawContent struct {
	mcp.Content
	raw string
}

func (c rawContent) MarshalJSON() ([]byte, error) { return []byte(c.raw), nil }

func (h *hub) progress(ctx context.Context, call mcp.CallToolRequest) func(gjson.Result) {
	if !bridge.WantsProgress(ctx) {
		return nil
	}
	report := bridge.Progress(ctx)
	return func(params gjson.Result) {
		done, message := params.Get("progress").Int(), params.Get("message").Str
		if report(done, message); h.isHTTP && call.Params.Meta != nil {
			_ = h.protocol.SendNotificationToClient(
				ctx,
				"notifications/progress",
				map[string]any{"progressToken": call.Params.Meta.ProgressToken, "progress": done, "message": message},
			)
		}
	}
}

func promptOf(child *upstream.Server) server.PromptHandlerFunc {
	return func(ctx context.Context, get mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		raw, err := ask(
			ctx,
			child,
			mcp.MethodPromptsGet,
			upstream.Object{"name": get.Params.Name, "arguments": get.Params.Arguments},
		)
		if err != nil {
			return nil, err
		}
		return mcp.ParseGetPromptResult(new(json.RawMessage(raw.Get("{description,messages}").Raw)))
	}
}

func resourceOf(child *upstream.Server) func(context.Context, mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
	return func(ctx context.Context, read mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		raw, err := ask(ctx, child, mcp.MethodResourcesRead, upstream.Object{"uri": read.Params.URI})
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
